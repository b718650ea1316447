#include "cli/study/study_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <iostream>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "cli/study/point_store.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// A younger one may be a Slurm task's, which takes no lock.
constexpr std::chrono::minutes kAgeOfAbandonedFile{10};

void remove_partial_files(const fs::path& folder, fs::file_time_type before) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    const bool is_partial = file.filename().native().starts_with(".partial-");
    if (is_partial && last_write_time(file, ignored) <= before) remove(file, ignored);
  }
}

}  // namespace

StudyFolder::StudyFolder(fs::path folder) : folder_(std::move(folder)) {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  lock_ = ::open((folder_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    if (!failure) failure.assign(errno, std::generic_category());
    throw InputError({folder_}, "cannot be written: " + failure.message(),
                     "choose another folder with --out");
  }
  // Unlike flock's, this lock is not handed down to the points' processes.
  if (::lockf(lock_, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES)) {
    std::cerr << fmt::format("waiting for another sweep into {} to end\n", folder_.string());
    TEMP_FAILURE_RETRY(::lockf(lock_, F_LOCK, 0));
  }
  const auto now = fs::file_time_type::clock::now();
  remove_all(scratch(), failure);
  remove_partial_files(folder_, now);
  remove_partial_files(PointStore(folder_).folder(), now - kAgeOfAbandonedFile);
}

StudyFolder::~StudyFolder() {
  std::error_code ignored;
  remove_all(scratch(), ignored);
  ::close(lock_);
}

}  // namespace wafersim

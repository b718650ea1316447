#include "session/storage/model_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

void require_written(const fs::path& path, const std::error_code& failure) {
  if (!failure) return;
  throw InputError({path}, "cannot be written: " + failure.message(),
                   "choose a folder that you can write to, with --out");
}

}  // namespace

ModelDir::~ModelDir() {
  if (lock_ >= 0) ::close(lock_);
}

void ModelDir::claim() {
  std::error_code failure;
  fs::create_directories(folder_, failure);
  require_written(folder_, failure);
  // The kernel frees the lock of a killed run. A file system without locks gives no protection.
  lock_ = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError({folder_}, "another run is training into this folder",
                     "wait for it to end, or choose another folder with --out");
  }
}

fs::path ModelDir::checkpoint(int64_t step) const {
  return folder_ / fmt::format("checkpoint-{}.h5", step);
}

std::vector<fs::path> ModelDir::checkpoints() const { return find_files(&ModelDir::checkpoint); }

fs::path ModelDir::event_file(int64_t first_step) const {
  return folder_ / fmt::format("events.out.tfevents.{:010}.wafersim", first_step);
}

void ModelDir::remove_events_from(int64_t step) const {
  for (const fs::path& file : find_files(&ModelDir::event_file, step)) {
    std::error_code failure;
    fs::remove(file, failure);
    require_written(file, failure);
  }
}

std::vector<fs::path> ModelDir::find_files(FileOfStep file_of, int64_t least_step) const {
  std::vector<int64_t> steps;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, no_folder)) {
    const std::string name = entry.path().filename();
    const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    int64_t step = -1;
    std::from_chars(name.data() + digits, name.data() + name.size(), step);
    if (step >= least_step && name == (this->*file_of)(step).filename()) steps.push_back(step);
  }
  std::ranges::sort(steps);
  std::vector<fs::path> files;
  for (const int64_t step : steps) files.push_back((this->*file_of)(step));
  return files;
}

std::optional<fs::path> ModelDir::set_aside_earlier_run() const {
  std::vector<fs::path> files = checkpoints();
  if (files.empty()) return std::nullopt;

  fs::path earlier;
  for (int n = 1; earlier.empty() || fs::exists(earlier); ++n) {
    earlier = folder_ / fmt::format("earlier-{}", n);
  }
  std::error_code failure;
  fs::create_directory(earlier, failure);
  require_written(earlier, failure);

  // The newest checkpoint goes last, so a kill on the way leaves the earlier run able to resume.
  const std::vector<fs::path> events = find_files(&ModelDir::event_file);
  files.insert(files.begin(), events.begin(), events.end());
  files.insert(files.begin(), {result_json(), results_h5(), plots_json(), report_html()});
  for (const fs::path& file : files) {
    if (fs::exists(file)) fs::rename(file, earlier / file.filename(), failure);
    require_written(earlier, failure);
  }
  return earlier;
}

}  // namespace wafersim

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

constexpr std::string_view kCheckpointPrefix = "checkpoint-";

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
  return folder_ / fmt::format("{}{}.h5", kCheckpointPrefix, step);
}

std::vector<fs::path> ModelDir::checkpoints() const {
  std::vector<int64_t> steps;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, no_folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kCheckpointPrefix)) continue;
    int64_t step = -1;
    std::from_chars(name.data() + kCheckpointPrefix.size(), name.data() + name.size(), step);
    if (step >= 0 && name == checkpoint(step).filename()) steps.push_back(step);
  }
  std::ranges::sort(steps);
  std::vector<fs::path> files;
  for (const int64_t step : steps) files.push_back(checkpoint(step));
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
  files.insert(files.begin(), {result_json(), results_h5()});
  for (const fs::path& file : files) {
    if (fs::exists(file)) fs::rename(file, earlier / file.filename(), failure);
    require_written(earlier, failure);
  }
  return earlier;
}

}  // namespace wafersim

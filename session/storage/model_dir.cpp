#include "session/storage/model_dir.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "session/result/json.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

void require_written(const fs::path& path, const std::error_code& failure) {
  if (failure) refuse_write(path, failure.value());
}

std::optional<Hdf5Reader> open_if_sound(const fs::path& file) {
  try {
    return Hdf5Reader(file);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void ModelDir::claim() {
  if (lock_ && lock_->is_held()) return;
  std::shared_ptr<FolderLock> lock = FolderLock::try_to_take(folder_);
  if (!lock) {
    throw InputError({folder_}, "another run is writing into this folder",
                     "wait for it to end, or choose another folder with --out or run.model_dir");
  }
  refuse_to_replace_newer(result_json(), kResultFormatVersion);
  const std::vector<fs::path> stored = checkpoints();
  for (const fs::path& file : {results_h5(), stored.empty() ? fs::path() : stored.back()}) {
    if (const auto in = open_if_sound(file)) require_known_version(*in);
  }
  lock_ = std::move(lock);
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

std::optional<std::string> ModelDir::mode_of_results() const {
  try {
    return Hdf5Reader(results_h5()).string_attribute("/", "mode");
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<fs::path> ModelDir::set_aside_earlier_run() const {
  // The newest checkpoint goes last, so a kill on the way leaves the earlier run able to resume.
  std::vector<fs::path> files = find_files(&ModelDir::event_file);
  std::ranges::copy(checkpoints(), std::back_inserter(files));
  if (files.empty()) return set_aside_results();
  return set_aside(std::move(files));
}

std::optional<fs::path> ModelDir::set_aside_results(std::optional<Mode> renewed) const {
  const std::optional<std::string> mode = mode_of_results();
  if (!mode || (renewed && *mode == kModeNames[size_t(*renewed)])) return std::nullopt;
  return set_aside({});
}

fs::path ModelDir::set_aside(std::vector<fs::path> files) const {
  fs::path earlier;
  for (int n = 1; earlier.empty() || fs::exists(earlier); ++n) {
    earlier = folder_ / fmt::format("earlier-{}", n);
  }
  std::error_code failure;
  fs::create_directory(earlier, failure);
  require_written(earlier, failure);

  files.insert(files.begin(), {report_html(), result_json(), plots_json(), results_h5()});
  for (const fs::path& file : files) {
    if (fs::exists(file)) fs::rename(file, earlier / file.filename(), failure);
    require_written(earlier, failure);
  }
  return earlier;
}

}  // namespace wafersim

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/folder_lock.h"
#include "graph/mode.h"

namespace wafersim {

/// The folder in which a run stores its files.
class ModelDir {
 public:
  explicit ModelDir(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Makes the folder and keeps other processes' runs out of it, for as long as this lives. One
  /// that is taken, cannot be written or has a newer release's result is an InputError.
  void claim();

  const std::filesystem::path& path() const { return folder_; }
  std::filesystem::path result_json() const { return folder_ / "result.json"; }
  std::filesystem::path results_h5() const { return folder_ / "results.h5"; }
  std::filesystem::path plots_json() const { return folder_ / "plots.json"; }
  std::filesystem::path report_html() const { return folder_ / "report.html"; }
  std::filesystem::path checkpoint(int64_t step) const;
  /// The checkpoints that are there, the newest last.
  std::vector<std::filesystem::path> checkpoints() const;

  /// TensorBoard reads event files in the order of their names, which is that of their steps.
  std::filesystem::path event_file(int64_t first_step) const;
  /// Removes the event files that start at `step` or later.
  void remove_events_from(int64_t step) const;

  // These move files to a new subfolder `earlier-<n>`, and give its path if there were any.

  /// For training from the start. Left in place, its checkpoints and events could be taken for
  /// those of the run that now begins.
  std::optional<std::filesystem::path> set_aside_earlier_run() const;
  /// Only the results, if they have losses or predictions of another mode than the one `renewed`.
  std::optional<std::filesystem::path> set_aside_results(
      std::optional<Mode> renewed = std::nullopt) const;

 private:
  using FileOfStep = std::filesystem::path (ModelDir::*)(int64_t) const;

  /// The files of a kind that are there, from `least_step` on and in the order of their steps.
  std::vector<std::filesystem::path> find_files(FileOfStep file_of, int64_t least_step = 0) const;

  /// That of the losses or predictions in results.h5, if it has any.
  std::optional<std::string> mode_of_results() const;
  /// The results, and then these.
  std::filesystem::path set_aside(std::vector<std::filesystem::path> files) const;

  std::filesystem::path folder_;
  std::shared_ptr<FolderLock> lock_;
};

}  // namespace wafersim

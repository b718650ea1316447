#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace wafersim {

/// The folder in which a run stores its files.
class ModelDir {
 public:
  explicit ModelDir(std::filesystem::path folder) : folder_(std::move(folder)) {}
  ModelDir(const ModelDir&) = delete;
  ModelDir& operator=(const ModelDir&) = delete;
  ~ModelDir();

  /// Makes the folder and keeps any other training out of it, for as long as this lives.
  void claim();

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

  /// Moves any checkpoints, with their results and events, to a new subfolder `earlier-<n>` and
  /// gives its path. Left in place, they could be taken for those of the run that now begins.
  std::optional<std::filesystem::path> set_aside_earlier_run() const;

 private:
  using FileOfStep = std::filesystem::path (ModelDir::*)(int64_t) const;

  /// The files of a kind that are there, from `least_step` on and in the order of their steps.
  std::vector<std::filesystem::path> find_files(FileOfStep file_of, int64_t least_step = 0) const;

  std::filesystem::path folder_;
  int lock_ = -1;
};

}  // namespace wafersim

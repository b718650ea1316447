#pragma once

#include <cstdint>
#include <filesystem>

#include "cli/study/workers.h"

namespace wafersim {

/// What the tasks of a job array read and write, in `slurm` within the study's folder.
class SlurmFiles {
 public:
  explicit SlurmFiles(const std::filesystem::path& study_folder)
      : folder_(study_folder / "slurm") {}

  /// Replaces those of any earlier job. Task t is to run the points t, t + tasks, and so on.
  void prepare(const StudySource& source, const NamedPoints& points, int64_t tasks) const;

  std::filesystem::path script() const { return folder_ / "task.sh"; }
  std::filesystem::path plan() const { return folder_ / "job.json"; }
  std::filesystem::path log(int64_t task) const;
  std::filesystem::path scratch() const { return folder_ / "running"; }

 private:
  std::filesystem::path folder_;
};

/// What a job's plan holds for one of its tasks.
struct TaskPlan {
  StudySource source;
  NamedPoints points;
};

TaskPlan read_task_plan(const std::filesystem::path& plan, int task);

/// Runs one task of the job that was prepared in a study's folder.
Status run_slurm_task(const std::filesystem::path& study_folder, int task);

}  // namespace wafersim

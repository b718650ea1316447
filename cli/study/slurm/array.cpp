#include "cli/study/slurm/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <set>
#include <utility>

#include "base/sha256.h"
#include "cli/interrupt.h"
#include "cli/study/child_process.h"
#include "cli/study/slurm/cluster.h"
#include "cli/study/slurm/task.h"
#include "cli/words.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Tasks = std::vector<slurm::Task>;

/// Slurm takes seconds to start a task, and a point may take a fraction of one.
constexpr int kUsualTasks = 32;
// The longer a job has taken, the less often the controller is asked about it.
constexpr double kShortestPause = 0.2;
constexpr double kLongestPause = 20;
constexpr double kPauseShare = 0.05;
/// A controller may be restarting.
constexpr int kMostUnanswered = 10;
constexpr std::string_view kOrdinaryWaits[] = {"", "None", "Priority", "Resources", "BeginTime"};

/// The queue itself then tells whether a folder has a job, whenever a sweep was killed.
std::string job_name_for(const fs::path& folder) {
  return "wafersim-" + Sha256().add(canonical(folder).native()).hex().substr(0, 12);
}

bool any_in_state(const Tasks& tasks, std::string_view state) {
  return std::ranges::count(tasks, state, &slurm::Task::state) > 0;
}

std::string first_line_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

class ArrayRun {
 public:
  ArrayRun(NamedPoints points, const fs::path& folder, std::function<void(int64_t)> on_progress)
      : left_(std::move(points)),
        store_(folder),
        files_(folder),
        name_(job_name_for(folder)),
        on_progress_(std::move(on_progress)) {}

  void run(const StudySource& source, const SweepOptions& options) {
    for (const NamedPoint& point : left_) {
      if (!store_.has_final(point.fingerprint)) store_.forget(point.fingerprint);
    }
    bool goes_on = follow_earlier_job();
    while (goes_on && !left_.empty() && !interrupt_requested()) {
      const NamedPoints submitted = left_;
      const int64_t tasks = submit(source, options);
      const Tasks ended = follow();
      goes_on = left_.size() < submitted.size() && !any_in_state(ended, "CANCELLED");
      if (!goes_on && !interrupt_requested()) explain(submitted, tasks, ended);
      // A point that outlasts its task must not hold up the same others again.
      std::ranges::reverse(left_);
    }
    if (interrupt_requested()) return;
    std::error_code ignored;
    remove_all(files_.scratch(), ignored);
  }

  std::optional<int64_t> job() const { return job_; }

 private:
  /// Returns false if it is cancelled meanwhile. One that was already ending does not count.
  bool follow_earlier_job() {
    Tasks live = slurm::tasks_named(name_);
    std::erase_if(live, std::mem_fn(&slurm::Task::has_ended));
    drop_stored();
    if (live.empty()) return true;
    job_ = live.front().job;
    std::cerr << fmt::format("waiting for Slurm job {}, which this folder already has\n", *job_);
    const bool was_ending =
        std::ranges::count(live, "COMPLETING", &slurm::Task::state) == std::ssize(live);
    const Tasks ended = follow();
    const auto was_cancelled = [&](const slurm::Task& task) {
      return task.state == "CANCELLED" &&
             std::ranges::count(live, task.index, &slurm::Task::index) > 0;
    };
    return was_ending || std::ranges::none_of(ended, was_cancelled);
  }

  /// Gives the number of tasks.
  int64_t submit(const StudySource& source, const SweepOptions& options) {
    int64_t tasks = std::min<int64_t>(
        {options.jobs.value_or(kUsualTasks), std::ssize(left_), slurm::most_tasks()});
    for (;; tasks /= 2) {
      files_.prepare(source, left_, tasks);
      job_ = slurm::submit_array(name_, files_.script(), tasks, options.sbatch);
      if (job_) break;
    }
    std::cerr << fmt::format("submitted Slurm job {}: {} in {}\n", *job_,
                             counted(std::ssize(left_), "point"), counted(tasks, "task"));
    return tasks;
  }

  /// Waits for the job's end or an interruption, and gives its tasks as they were last seen.
  Tasks follow() {
    const Clock::time_point start = Clock::now();
    Tasks tasks;
    for (int unanswered = 0; !interrupt_requested();) {
      try {
        tasks = slurm::tasks_named(name_);
        unanswered = 0;
      } catch (const InputError&) {
        if (++unanswered == kMostUnanswered) throw;
      }
      std::erase_if(tasks, [&](const slurm::Task& task) { return task.job != job_; });
      drop_stored();
      if (unanswered == 0 && std::ranges::all_of(tasks, &slurm::Task::has_ended)) break;
      tell_of_unusual_wait(tasks);
      const double waited = std::chrono::duration<double>(Clock::now() - start).count();
      wait_for_news(0);  // Takes the news that squeue has ended.
      wait_for_news(std::clamp(kPauseShare * waited, kShortestPause + unanswered, kLongestPause));
    }
    return tasks;
  }

  void drop_stored() {
    std::erase_if(left_, [&](const NamedPoint& point) { return store_.has(point.fingerprint); });
    on_progress_(std::ssize(left_));
  }

  /// Some never end, such as that for a time beyond the partition's limit.
  void tell_of_unusual_wait(const Tasks& tasks) {
    for (const slurm::Task& task : tasks) {
      const bool is_stuck =
          task.state == "PENDING" && std::ranges::count(kOrdinaryWaits, task.reason) == 0;
      const std::string& cause = task.is_held() ? task.state : task.reason;
      if (!(is_stuck || task.is_held()) || !told_.insert(cause).second) continue;
      std::cerr << fmt::format("Slurm job {} waits: {}\n", task.job, cause);
    }
  }

  void explain(const NamedPoints& submitted, int64_t tasks, const Tasks& ended) const {
    for (int64_t i = 0; i < std::ssize(submitted); ++i) {
      if (store_.has(submitted[i].fingerprint)) continue;
      const auto task = std::ranges::find(ended, i % tasks, &slurm::Task::index);
      const std::string state = task != ended.end()                ? task->state
                                : any_in_state(ended, "CANCELLED") ? "CANCELLED"
                                                                   : "unknown";
      std::string reason = "its Slurm task ended in the state " + state;
      if (const std::string line = first_line_of(files_.log(i % tasks)); !line.empty()) {
        reason += "; " + line;
      } else if (state == "FAILED" && !exists(files_.log(i % tasks))) {
        reason += ", and left no log: the study's folder must be one that every node can write to";
      }
      store_.put(submitted[i].fingerprint, {Status::interrupted, reason, /*is_final=*/false});
    }
  }

  NamedPoints left_;
  PointStore store_;
  SlurmFiles files_;
  std::string name_;
  std::function<void(int64_t)> on_progress_;
  std::optional<int64_t> job_;
  std::set<std::string> told_;
};

}  // namespace

void run_on_slurm(const StudySource& source, const NamedPoints& points, const fs::path& folder,
                  const SweepOptions& options, const std::function<void(int64_t)>& on_progress) {
  slurm::check_options(options.sbatch);
  if (points.empty()) return;
  ArrayRun array(points, folder, on_progress);
  try {
    array.run(source, options);
  } catch (const InputError&) {
    if (!interrupt_requested()) throw;  // Otherwise it was the interruption that ended a command.
  }
  if (const auto job = array.job(); job && interrupt_requested()) {
    std::cerr << fmt::format("Slurm job {0} goes on; `scancel {0}` stops it\n", *job);
  }
}

}  // namespace wafersim

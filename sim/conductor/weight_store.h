#pragma once

#include <functional>
#include <queue>
#include <tuple>
#include <vector>

#include "fabric/clock.h"
#include "sim/conductor/scoreboard.h"
#include "sim/conductor/timeline.h"

namespace wafersim {

/// The SystemC module of the weight store. It does one job at a time, and of those that are ready
/// it takes the one that the wafer needs soonest.
class WeightStore final : public Clocked {
 public:
  /// The arguments must outlive it. The recorder may be null.
  WeightStore(const TaskGraph& graph, Scoreboard& scoreboard, Clock& clock,
              TimelineRecorder* recorder);

  /// The scoreboard knows when this job may start.
  void offer(int job, int step);
  Cycle tick(Cycle now) override;

  /// When its last job ends.
  Cycle free_at() const { return free_.at; }

 private:
  /// By a key, then by step and job.
  using Entry = std::tuple<int64_t, int, int>;
  using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  const TaskGraph& graph_;
  Scoreboard& scoreboard_;
  Clock& clock_;
  TimelineRecorder* recorder_;
  int module_;
  Queue offered_;  ///< By the cycle in which they are ready.
  Queue ready_;    ///< By need.
  Milestone free_;
};

}  // namespace wafersim

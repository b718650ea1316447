#include "sim/conductor/weight_store.h"

#include <algorithm>

namespace wafersim {

WeightStore::WeightStore(const TaskGraph& graph, Scoreboard& scoreboard, Clock& clock,
                         TimelineRecorder* recorder)
    : graph_(graph),
      scoreboard_(scoreboard),
      clock_(clock),
      recorder_(recorder),
      module_(clock.attach("weight_store", *this)) {
  for (int step = 0; step < scoreboard.steps(); ++step) {
    for (int job = graph.routines; job < std::ssize(graph.tasks); ++job) {
      if (scoreboard.knows_start(job, step)) offered_.emplace(0, step, job);
    }
  }
}

void WeightStore::offer(int job, int step) {
  const Cycle ready = scoreboard_.earliest_start(job, step).at;
  offered_.emplace(ready, step, job);
  clock_.wake(module_, std::max(ready, free_.at));
}

Cycle WeightStore::tick(Cycle now) {
  if (now < free_.at) return free_.at;
  for (; !offered_.empty() && std::get<0>(offered_.top()) <= now; offered_.pop()) {
    const auto [ready, step, job] = offered_.top();
    ready_.emplace(int64_t{step} * graph_.routines + graph_.tasks[job].needed_by, step, job);
  }
  if (ready_.empty()) return offered_.empty() ? kNever : std::get<0>(offered_.top());

  const auto [need, step, job] = ready_.top();
  ready_.pop();
  const Cycle cycles = graph_.tasks[job].store_cycles;
  free_ = std::max(free_, scoreboard_.earliest_start(job, step)) + Milestone{cycles, cycles};
  if (recorder_ != nullptr)
    recorder_->job(graph_.tasks[job].layer, step, free_.at - cycles, free_.at);
  scoreboard_.tell_end(job, step, free_);
  return free_.at;
}

}  // namespace wafersim

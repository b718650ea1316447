#include "sim/conductor/scoreboard.h"

#include <algorithm>
#include <utility>

namespace wafersim {

Scoreboard::Scoreboard(const TaskGraph& graph, int steps, Listener listener)
    : graph_(graph),
      steps_(steps),
      listener_(std::move(listener)),
      entries_(steps * graph.tasks.size()) {
  for (const TaskGraph::Task& earlier : graph.tasks) {
    for (const auto& [task, steps_later] : earlier.dependents) {
      for (int step = steps_later; step < steps; ++step) ++entries_[index(task, step)].unmet;
    }
  }
}

void Scoreboard::tell_end(int task, int step, Milestone end) {
  for (const auto& [dependent, steps_later] : graph_.tasks[task].dependents) {
    if (step + steps_later == steps_) continue;
    Entry& entry = entries_[index(dependent, step + steps_later)];
    entry.start = std::max(entry.start, end);
    if (--entry.unmet == 0) listener_(dependent, step + steps_later);
  }
}

}  // namespace wafersim

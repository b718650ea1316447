#pragma once

#include <compare>
#include <functional>
#include <vector>

#include "sim/conductor/task_graph.h"

namespace wafersim {

/// A cycle, and how much of the critical path that leads to it was spent off the wafer.
struct Milestone {
  Cycle at = 0;
  Cycle in_store = 0;
  Cycle in_io = 0;

  auto operator<=>(const Milestone&) const = default;
  /// After a piece of work, given by where it would end if it started in cycle 0.
  Milestone operator+(const Milestone& work) const {
    return {at + work.at, in_store + work.in_store, in_io + work.in_io};
  }
};

/// Knows for each task of each step when it may start. An end is told as soon as it is certain,
/// which may be long before it comes.
class Scoreboard {
 public:
  /// Hears of each task whose start has just become known.
  using Listener = std::function<void(int task, int step)>;

  /// The graph must outlive it.
  Scoreboard(const TaskGraph& graph, int steps, Listener listener);

  int steps() const { return steps_; }
  bool knows_start(int task, int step) const { return entries_[index(task, step)].unmet == 0; }
  Milestone earliest_start(int task, int step) const { return entries_[index(task, step)].start; }
  void tell_end(int task, int step, Milestone end);

 private:
  struct Entry {
    int unmet = 0;
    Milestone start;
  };

  size_t index(int task, int step) const { return step * graph_.tasks.size() + task; }

  const TaskGraph& graph_;
  int steps_;
  Listener listener_;
  std::vector<Entry> entries_;
};

}  // namespace wafersim

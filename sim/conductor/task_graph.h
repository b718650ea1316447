#pragma once

#include <compare>
#include <vector>

#include "base/chip.h"
#include "fabric/clock.h"
#include "sim/program.h"

namespace wafersim {

/// What must wait for what, because of the tensors that lie off the wafer.
///
/// A task is done once in each step. The first tasks are the routines, each with all its launches,
/// and the others are the weight store's jobs.
struct TaskGraph {
  struct Dependent {
    int task = 0;
    int steps_later = 0;  ///< 0 or 1.

    auto operator<=>(const Dependent&) const = default;
  };

  struct Task {
    std::vector<Dependent> dependents;
    Cycle store_cycles = 0;
    /// The first routine that cannot do without it. Those of later steps are numbered on.
    int64_t needed_by = 0;
    int layer = 0;  ///< Of a job.
  };

  TaskGraph(const Program& program, const Chip& chip);

  bool is_job(int task) const { return task >= routines; }

  int routines = 0;
  std::vector<Task> tasks;
};

}  // namespace wafersim

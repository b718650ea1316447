#include "sim/cycle/cycle_engine.h"

#include <memory>
#include <utility>
#include <vector>

#include "sim/conductor/conductor.h"
#include "sim/cycle/cell_run.h"
#include "sim/cycle/launches.h"

namespace wafersim {
namespace {

/// Gathers the time of each routine's first cell, and counts it for all its cells and launches.
class Timekeeper {
 public:
  Timekeeper(const Program& program, const Chip& chip)
      : program_(program),
        chip_(chip),
        timings_(program.routines.size()),
        counters_(StepCounters::zero(program.grid, FabricRates(chip).link_cycles)) {}

  void note(const Cell& cell, const Sweep& sweep, const CellRecord& record) {
    const Routine& routine = cell.routine;
    timings_[&routine - program_.routines.data()] = record.timing;
    Rect::of(routine.repeats).for_each_tile([&](Point repeat) {
      counters_.add(record.counters, cell.origin + routine.shift_to(repeat),
                    program_.micro_batches_of(sweep));
    });
  }

  StepTiming finish() && {
    StepTiming step = conduct(program_, chip_, timings_);
    counters_.count_rest_as_idle(static_cast<double>(step.cycles));
    step.counters = std::make_shared<StepCounters>(std::move(counters_));
    return step;
  }

 private:
  const Program& program_;
  const Chip& chip_;
  std::vector<RoutineTiming> timings_;
  StepCounters counters_;
};

}  // namespace

StepTiming run_by_cycle(const Program& program, const Chip& chip, TensorValues& values,
                        RandomKey key, Parallelism parallelism) {
  Timekeeper timekeeper(program, chip);
  for_each_launch(program, values, key, [&](const Launch& launch) {
    const Cell& cell = launch.cell;
    launch.for_each_cell([&](Point corner, const WorkplaceOf& workplace_of) {
      if (launch.share() == 0 && corner == cell.origin) {
        timekeeper.note(cell, launch.sweep, time_cell(cell, chip, workplace_of, parallelism));
      } else {
        compute_cell(cell, chip, workplace_of, parallelism);
      }
    });
    return true;
  });
  return std::move(timekeeper).finish();
}

StepTiming time_by_cycle(const Program& program, const Chip& chip, Parallelism parallelism) {
  Timekeeper timekeeper(program, chip);
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    const Cell cell(program, routine);
    timekeeper.note(cell, sweep, time_cell(cell, chip, {}, parallelism));
  });
  return std::move(timekeeper).finish();
}

}  // namespace wafersim

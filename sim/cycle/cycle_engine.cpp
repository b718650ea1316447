#include "sim/cycle/cycle_engine.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "sim/conductor/conductor.h"
#include "sim/cycle/cell_run.h"
#include "sim/cycle/memories.h"
#include "sim/values/values_engine.h"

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

/// Goes through every cell of every launch, in the order that defines a program's values.
class StepWithValues {
 public:
  StepWithValues(const Program& program, const Chip& chip, TensorValues& values, RandomKey key,
                 Parallelism parallelism)
      : program_(program),
        chip_(chip),
        values_(values),
        key_(key),
        parallelism_(parallelism),
        memories_(program, values),
        timekeeper_(program, chip) {}

  StepTiming run() && {
    ValuesEngine weight_store(program_.dataflow, /*threads=*/1);
    for (const Sweep& sweep : program_.sweeps) {
      weight_store.run_only(sweep.store, values_, key_);
      run_sweep(sweep);
    }
    memories_.save_variables();
    return std::move(timekeeper_).finish();
  }

 private:
  void run_sweep(const Sweep& sweep) {
    std::vector<Cell> cells;
    int longest_lag = 0;
    for (int id = sweep.first_routine; id < sweep.first_routine + sweep.routines; ++id) {
      cells.emplace_back(program_, program_.routines[id]);
      longest_lag = std::max(longest_lag, program_.routines[id].lag);
    }
    const int64_t micro_batches = program_.micro_batches_of(sweep);
    const int replicas = program_.replicas_of(sweep);
    for (int64_t round = 0; round < micro_batches + longest_lag; ++round) {
      for (const Cell& cell : cells) {
        const int64_t micro_batch = round - cell.routine.lag;
        if (micro_batch < 0 || micro_batch >= micro_batches) continue;
        for (int replica = 0; replica < replicas; ++replica) {
          launch(cell, sweep, replica, micro_batch * replicas + replica);
        }
        memories_.round_sums_of(cell.routine, micro_batch + 1 == micro_batches, key_);
      }
    }
  }

  void launch(const Cell& cell, const Sweep& sweep, int replica, int64_t share) {
    Rect::of(cell.routine.repeats).for_each_tile([&](Point repeat) {
      const Point corner = cell.origin + cell.routine.shift_to(repeat);
      const WorkplaceOf workplace_of = [&](Point tile) {
        return Workplace{&memories_.of(replica, tile + corner), tile + corner, share, key_};
      };
      if (share == 0 && repeat == Point{}) {
        timekeeper_.note(cell, sweep, time_cell(cell, chip_, workplace_of, parallelism_));
      } else {
        compute_cell(cell, chip_, workplace_of, parallelism_);
      }
    });
  }

  const Program& program_;
  const Chip& chip_;
  TensorValues& values_;
  RandomKey key_;
  Parallelism parallelism_;
  Memories memories_;
  Timekeeper timekeeper_;
};

}  // namespace

StepTiming run_by_cycle(const Program& program, const Chip& chip, TensorValues& values,
                        RandomKey key, Parallelism parallelism) {
  for (size_t id = 0; id < program.dataflow.tensors.size(); ++id) {
    const Tensor& tensor = program.dataflow.tensors[id];
    if (tensor.lifetime == Lifetime::input) round_in_place(tensor.format, values[id]);
  }
  return StepWithValues(program, chip, values, key, parallelism).run();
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

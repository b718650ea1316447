#include "sim/cycle/launches.h"

#include <algorithm>
#include <vector>

#include "sim/cycle/memories.h"
#include "sim/values/values_engine.h"

namespace wafersim {
namespace {

/// Returns whether to go on.
bool launch_sweep(const Program& program, const Sweep& sweep, Memories* memories, RandomKey key,
                  const Launcher& launcher) {
  std::vector<Cell> cells;
  int longest_lag = 0;
  for (int id = sweep.first_routine; id < sweep.first_routine + sweep.routines; ++id) {
    cells.emplace_back(program, program.routines[id]);
    longest_lag = std::max(longest_lag, program.routines[id].lag);
  }
  const int64_t micro_batches = program.micro_batches_of(sweep);
  const int replicas = memories == nullptr ? 1 : program.replicas_of(sweep);
  for (int64_t round = 0; round < micro_batches + longest_lag; ++round) {
    for (const Cell& cell : cells) {
      const int64_t micro_batch = round - cell.routine.lag;
      if (micro_batch < 0 || micro_batch >= micro_batches) continue;
      for (int replica = 0; replica < replicas; ++replica) {
        if (!launcher({cell, sweep, replica, micro_batch, memories, key})) return false;
      }
      if (memories != nullptr)
        memories->round_sums_of(cell.routine, micro_batch + 1 == micro_batches, key);
    }
  }
  return true;
}

}  // namespace

void Launch::for_each_cell(const std::function<void(Point, const WorkplaceOf&)>& visit) const {
  Rect::of(cell.routine.repeats).for_each_tile([&](Point repeat) {
    const Point corner = cell.origin + cell.routine.shift_to(repeat);
    if (memories == nullptr) return visit(corner, {});
    visit(corner, [&](Point tile) {
      return Workplace{&memories->of(replica, tile + corner), tile + corner, share(), key};
    });
  });
}

void for_each_launch(const Program& program, TensorValues& values, RandomKey key,
                     const Launcher& launcher) {
  for (size_t id = 0; id < program.dataflow.tensors.size(); ++id) {
    const Tensor& tensor = program.dataflow.tensors[id];
    if (tensor.lifetime == Lifetime::input) round_in_place(tensor.format, values[id]);
  }
  Memories memories(program, values);
  ValuesEngine weight_store(program.dataflow, /*threads=*/1);
  for (const Sweep& sweep : program.sweeps) {
    weight_store.run_only(sweep.store, values, key);
    if (!launch_sweep(program, sweep, &memories, key, launcher)) return;
  }
  memories.save_variables();
}

void for_each_launch(const Program& program, const Launcher& launcher) {
  for (const Sweep& sweep : program.sweeps) {
    if (!launch_sweep(program, sweep, nullptr, {}, launcher)) return;
  }
}

}  // namespace wafersim

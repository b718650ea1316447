#include "sim/cycle/cycle_engine.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fabric/core.h"
#include "sim/counters.h"
#include "sim/deadlock.h"
#include "sim/memory_use.h"
#include "sim/step_account.h"
#include "sim/values/values_engine.h"

namespace wafersim {
namespace {

int64_t number_of(Point tile, Size grid) { return int64_t{tile.y} * grid.width + tile.x; }

/// The SRAM of every PE that has code, and the host's memory.
class Memories {
 public:
  Memories(const Program& program, TensorValues& values)
      : program_(program), values_(values), host_(values), srams_(program.grid.area()) {
    for (const TileClass& tiles : program.classes) {
      if (program.is_host_port(tiles)) continue;
      const int64_t end = highest_address(program, tiles);
      tiles.area.for_each_tile([&](Point tile) {
        srams_[number_of(tile, program.grid)].emplace(tiles.code_bytes, end);
      });
    }
    for (const Buffer& buffer : program.code.buffers) {
      if (buffer.off_wafer) values[buffer.tensor].resize(element_count(buffer.shape));
    }
  }

  Memory& of(Point tile) {
    if (program_.is_host_port(tile)) return host_;
    return sram_at(tile);
  }

  /// Variables that live on the wafer come with the program and leave with a checkpoint. Neither
  /// is part of a step, so they do not go through the fabric.
  void load_variables() {
    for_each_resident_element([](Sram& sram, const Descriptor& where, const PerAxis& index,
                                 float& value) { sram.store(where, index, value); });
  }
  void save_variables() {
    for_each_resident_element([](Sram& sram, const Descriptor& where, const PerAxis& index,
                                 float& value) { value = sram.load(where, index); });
  }

 private:
  Sram& sram_at(Point tile) { return srams_[number_of(tile, program_.grid)].value(); }

  template <typename Visit>
  void for_each_resident_element(Visit visit) {
    for (const Buffer& buffer : program_.code.buffers) {
      if (!buffer.is_resident) continue;
      const std::vector<int> axes = all_axes(buffer.shape);
      const Box whole = Box::whole(buffer.shape);
      buffer.layout.area.for_each_tile([&](Point tile) {
        const Descriptor where(buffer, axes, whole, tile, 0);
        Sram& sram = sram_at(tile);
        PerAxis index = where.held().origin;
        do {
          visit(sram, where, index, values_[buffer.tensor].at(whole.place_of(index)));
        } while (where.held().advance(index));
      });
    }
  }

  const Program& program_;
  TensorValues& values_;
  HostMemory host_;
  std::vector<std::optional<Sram>> srams_;
};

PeCounters counters_of(const Core& core, double cycles) {
  const auto [arithmetic, setup] = core.spent();
  const double working = arithmetic + setup;
  const double stalled = std::max(std::min(core.active_until(), cycles) - working, 0.0);
  const double on_send = std::min(core.stalled_on_send(), stalled);
  return {arithmetic, setup, stalled - on_send, on_send, cycles - working - stalled};
}

std::vector<PeCounters> count_at_pes(const Program& program, std::span<const Core> cores,
                                     double cycles) {
  std::vector<PeCounters> pes(program.grid.area(), {.idle = cycles});
  for (const Core& core : cores) {
    if (program.is_host_port(core.tile())) continue;
    pes[number_of(core.tile(), program.grid)] = counters_of(core, cycles);
  }
  return pes;
}

StepTiming run_tiles(const Program& program, const Chip& chip, Memories* memories, RandomKey key,
                     Parallelism parallelism) {
  const StepAccount account(program, chip);
  Clock clock;
  Mesh mesh(program.grid, program.routes, FabricRates(chip), clock, parallelism);
  std::vector<Core> cores;
  // The mesh points to them, so they must never move.
  cores.reserve(program.pes_used() + program.grid.width);
  const Core* busiest = nullptr;
  for (const TileClass& tiles : program.classes) {
    tiles.area.for_each_tile([&](Point tile) {
      Memory* memory = memories == nullptr ? nullptr : &memories->of(tile);
      mesh.attach(tile, cores.emplace_back(program.code, tiles.loops, spec_of(program, tiles, chip),
                                           tile, mesh, memory, key));
      if (tile == account.busiest_tile()) busiest = &cores.back();
    });
  }
  clock.run();

  if (!std::ranges::all_of(cores, &Core::finished)) {
    std::vector<Wait> waits;
    for (const Core& core : cores) core.add_waits(program.routes, waits);
    throw explain_deadlock(program, waits);
  }
  StepTiming timing = account.explain({
      .cycles = std::ranges::max_element(cores, {}, &Core::active_until)->active_until(),
      .flit_hops = mesh.hops(),
      .busiest_spent = busiest->spent(),
      .busiest_active_until = busiest->active_until(),
  });
  timing.counters = std::make_shared<StepCounters>(
      StepCounters{program.grid, count_at_pes(program, cores, static_cast<double>(timing.cycles)),
                   mesh.take_link_counters()});
  return timing;
}

}  // namespace

StepTiming run_by_cycle(const Program& program, const Chip& chip, TensorValues& values,
                        RandomKey key, Parallelism parallelism) {
  for (size_t id = 0; id < program.dataflow.tensors.size(); ++id) {
    const Tensor& tensor = program.dataflow.tensors[id];
    if (tensor.lifetime != Lifetime::input) continue;
    for (float& value : values[id]) value = round_to(tensor.format, value);
  }
  ValuesEngine weight_store(program.dataflow, /*threads=*/1);
  weight_store.run_only(program.store.before, values, key);

  Memories memories(program, values);
  memories.load_variables();
  StepTiming timing = run_tiles(program, chip, &memories, key, parallelism);
  memories.save_variables();

  weight_store.run_only(program.store.after, values, key);
  return timing;
}

StepTiming time_by_cycle(const Program& program, const Chip& chip, Parallelism parallelism) {
  return run_tiles(program, chip, nullptr, {}, parallelism);
}

}  // namespace wafersim

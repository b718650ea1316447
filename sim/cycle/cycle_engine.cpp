#include "sim/cycle/cycle_engine.h"

#include <deque>
#include <map>

#include "fabric/core.h"
#include "sim/deadlock.h"
#include "sim/memory_use.h"
#include "sim/step_account.h"
#include "sim/values/values_engine.h"

namespace wafersim {
namespace {

/// The SRAM of every PE that has code, and the host's memory.
class Memories {
 public:
  Memories(const Program& program, TensorValues& values)
      : program_(program), values_(values), host_(values) {
    for (const TileClass& tiles : program.classes) {
      if (program.is_host_port(tiles)) continue;
      const int64_t end = highest_address(program, tiles);
      tiles.area.for_each_tile(
          [&](Point tile) { srams_.try_emplace(tile, tiles.code_bytes, end); });
    }
    for (const Buffer& buffer : program.code.buffers) {
      if (buffer.off_wafer) values[buffer.tensor].resize(element_count(buffer.shape));
    }
  }

  Memory& of(Point tile) {
    if (program_.is_host_port(tile)) return host_;
    return srams_.at(tile);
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
  template <typename Visit>
  void for_each_resident_element(Visit visit) {
    for (const Buffer& buffer : program_.code.buffers) {
      if (!buffer.is_resident) continue;
      const std::vector<int> axes = all_axes(buffer.shape);
      const Box whole = Box::whole(buffer.shape);
      buffer.layout.area.for_each_tile([&](Point tile) {
        const Descriptor where(buffer, axes, whole, tile, 0);
        PerAxis index = where.held().origin;
        do {
          visit(srams_.at(tile), where, index, values_[buffer.tensor].at(whole.place_of(index)));
        } while (where.held().advance(index));
      });
    }
  }

  const Program& program_;
  TensorValues& values_;
  HostMemory host_;
  std::map<Point, Sram> srams_;
};

StepTiming run_tiles(const Program& program, const Chip& chip, Memories* memories, RandomKey key) {
  const StepAccount account(program, chip);
  Clock clock;
  Mesh mesh(program.grid, program.routes, FabricRates(chip), clock);
  std::deque<Core> cores;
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
  return account.explain({
      .cycles = std::ranges::max_element(cores, {}, &Core::active_until)->active_until(),
      .flit_hops = mesh.hops(),
      .busiest_spent = busiest->spent(),
      .busiest_active_until = busiest->active_until(),
  });
}

}  // namespace

StepTiming run_by_cycle(const Program& program, const Chip& chip, TensorValues& values,
                        RandomKey key) {
  for (size_t id = 0; id < program.dataflow.tensors.size(); ++id) {
    const Tensor& tensor = program.dataflow.tensors[id];
    if (tensor.lifetime != Lifetime::input) continue;
    for (float& value : values[id]) value = round_to(tensor.format, value);
  }
  ValuesEngine weight_store(program.dataflow, /*threads=*/1);
  weight_store.run_only(program.store.before, values, key);

  Memories memories(program, values);
  memories.load_variables();
  StepTiming timing = run_tiles(program, chip, &memories, key);
  memories.save_variables();

  weight_store.run_only(program.store.after, values, key);
  return timing;
}

StepTiming time_by_cycle(const Program& program, const Chip& chip) {
  return run_tiles(program, chip, nullptr, {});
}

}  // namespace wafersim

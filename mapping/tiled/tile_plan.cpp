#include "mapping/tiled/tile_plan.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "fabric/bandwidth.h"
#include "pe/core/cost.h"
#include "sim/opcodes.h"

namespace wafersim::tiled {
namespace {

/// What overlaps costs this share of its time all the same, so that slack is preferred.
constexpr double kOverlapLoss = 0.05;

/// Cuts each of `axes` into `parts` blocks, and has the positions along a direction count through
/// them, the last axis fastest. `extents` become the blocks'. Returns how many positions that
/// takes.
int64_t add_digits(Layout& layout, Along along, const std::vector<int>& axes, const Shape& parts,
                   Shape& extents) {
  const auto first = std::ssize(layout.splits);
  int64_t positions = 1;
  for (const int axis : std::views::reverse(axes)) {
    const int64_t block = ceil_div(extents[axis], parts[axis]);
    const int64_t blocks = ceil_div(std::exchange(extents[axis], block), block);
    if (blocks == 1) continue;
    layout.splits.insert(layout.splits.begin() + first,
                         {axis, along, block, positions, positions * blocks});
    positions *= blocks;
  }
  // Positions beyond the last then have nothing.
  if (positions > 1) layout.splits[first].cycle = 0;
  return positions;
}

/// It goes by the shape alone, so all that touch a tensor give a chip the same shard.
Shape shards_of(const Shape& shape, int64_t chips) {
  Shape parts;
  for (const int64_t extent : shape) chips /= parts.emplace_back(std::min(extent, chips));
  return parts;
}

std::vector<int> turn_order(const Fusion& fusion, const Tiling& tiling) {
  std::vector<int> axes = all_axes(fusion.frame);
  std::erase_if(axes, [&](int axis) { return std::ranges::count(fusion.inner_axes, axis) > 0; });
  if (tiling.from_first_axis) std::ranges::reverse(axes);
  axes.insert(axes.end(), fusion.inner_axes.begin(), fusion.inner_axes.end());
  return axes;
}

Holding holding_of(const Fusion::Value& value, const TilePlan& plan) {
  const Fusion& fusion = plan.task.fusion;
  const Tensor& tensor = plan.task.tensor_of(value);
  const Access& access = value.access;
  Holding holding{.layout = plan.work.of_operand(fusion.frame, access.axes, access.windows),
                  .period = plan.turns};
  int64_t turns_of_a_sum = 1;
  for (const Split& split : plan.work.splits) {
    if (!value.sum || access.varies_along(split.axis) ||
        std::ranges::count(fusion.members[*value.sum].axes, split.axis) == 0) {
      continue;
    }
    (split.along == Along::turn ? holding.accumulates : holding.gathers) = true;
    if (split.along == Along::turn) {
      turns_of_a_sum = std::max(turns_of_a_sum, split.cycle == 0 ? plan.turns : split.cycle);
    }
  }
  // All the sums that are under way at once stay side by side.
  std::erase_if(holding.layout.splits, [&](const Split& split) {
    return split.along == Along::turn && split.period < turns_of_a_sum;
  });
  for (const Split& split : holding.layout.splits) {
    if (split.along == Along::turn) holding.period = std::min(holding.period, split.period);
  }
  holding.elements = element_count(holding.layout.block_shape(tensor.shape));
  holding.format =
      holding.gathers ? plan.task.primitive_of(value.sum.value()).sum_format : tensor.format;
  holding.is_rounded = holding.accumulates && holding.format != kFloat32;
  if ((value.is_loaded || value.is_stored) && holding.period < plan.turns) holding.slots = 2;
  return holding;
}

/// The cores that have the same block of a value at the same time.
int64_t cores_sharing(const Holding& holding, const TilePlan& plan) {
  int64_t cores = plan.cores;
  for (const Split& split : holding.layout.splits) {
    if (split.along == Along::x)
      cores /= (split.cycle == 0 ? plan.cores : split.cycle) / split.period;
  }
  return cores;
}

}  // namespace

Task::Task(const Dataflow& source, const Fusion& whole, const Sharing& sharing, int all_cores)
    : dataflow(source), fusion(whole), share{.area = {0, 0, all_cores, 1}}, extents(whole.frame) {
  if (fusion.is_sharded) {
    add_digits(share, Along::share, all_axes(extents), shards_of(extents, sharing.systems),
               extents);
  } else if (fusion.batch_axis && sharing.shares() > 1) {
    share.splits.push_back({*fusion.batch_axis, Along::share, sharing.samples});
    extents[*fusion.batch_axis] = sharing.samples;
  }
}

TilePlan::TilePlan(const Task& what, const Tiling& tiling) : task(what), work(what.share) {
  const Fusion& fusion = task.fusion;
  Shape extents = task.extents;
  cores = add_digits(work, Along::x, all_axes(extents), tiling.cores, extents);
  Shape parts(extents.size());
  std::ranges::transform(extents, tiling.limits, parts.begin(), ceil_div);
  const Shape of_a_core = extents;
  turns = add_digits(work, Along::turn, turn_order(fusion, tiling), parts, extents);
  for (const int axis : fusion.inner_axes) inner_turns *= ceil_div(of_a_core[axis], extents[axis]);
  holdings.reserve(fusion.values.size());
  for (const Fusion::Value& value : fusion.values) holdings.push_back(holding_of(value, *this));
}

int64_t TilePlan::sram_bytes() const {
  int64_t bytes = 0;
  for (const Holding& held : holdings) bytes += held.slots * held.slot_bytes() + held.sums_bytes();
  return bytes;
}

Instruction TilePlan::instruction_of(int member) const {
  const Fusion::Member& own = task.fusion.members[member];
  const Primitive& primitive = task.primitive_of(member);
  Instruction instruction{.opcode = opcode_of(primitive.kind),
                          .space = primitive.space,
                          .work = work.of_operand(task.fusion.frame, own.axes),
                          .expression = primitive.expression,
                          .combine = primitive.combine,
                          .index_axis = primitive.index_axis,
                          .sum_format = primitive.sum_format,
                          .accumulates = holdings[own.outputs[0]].accumulates,
                          .period = period_of(member)};
  const auto add = [&](const std::vector<int>& values, const std::vector<Access>& accesses,
                       std::vector<Operand>& operands) {
    for (size_t i = 0; i < values.size(); ++i) {
      operands.push_back({.id = values[i],
                          .format = holdings[values[i]].format,
                          .axes = accesses[i].axes,
                          .windows = accesses[i].windows});
    }
  };
  add(own.inputs, primitive.inputs, instruction.inputs);
  add(own.outputs, primitive.outputs, instruction.outputs);
  if (instruction.accumulates) instruction.outputs[0].format = kFloat32;
  return instruction;
}

Instruction TilePlan::rounding_of(int value) const {
  const Holding& held = holdings[value];
  const Shape& shape = task.tensor_of(task.fusion.values[value]).shape;
  return {.space = shape,
          .work = held.layout,
          .inputs = {{.id = value, .format = kFloat32, .axes = all_axes(shape)}},
          .outputs = {{.id = value, .format = held.format, .axes = all_axes(shape)}},
          .period = held.period};
}

BytesMoved TilePlan::traffic(const HbmSpec& hbm, const std::vector<bool>& is_cached) const {
  BytesMoved traffic;
  for (size_t i = 0; i < holdings.size(); ++i) {
    const Fusion::Value& value = task.fusion.values[i];
    if (!value.is_loaded && !value.is_stored) continue;
    const Holding& held = holdings[i];
    const int64_t moves = cores * (turns / held.period);
    const double moved = static_cast<double>(held.slot_bytes()) * static_cast<double>(moves);
    traffic.through_ports += moved;
    if (!is_cached.empty() && is_cached[value.access.tensor]) continue;
    if (hbm.cache_bytes == 0) {
      traffic.in_hbm += moved;
      continue;
    }
    // What several cores need at once comes from HBM once, and so does all of a small tensor.
    const Layout launch = task.share.of_operand(task.fusion.frame, value.access.axes);
    const int64_t whole =
        element_count(launch.block_shape(task.tensor_of(value).shape)) * held.format.bytes();
    const double once_for_all = moved / static_cast<double>(cores_sharing(held, *this));
    traffic.in_hbm += whole <= rereading_bytes(hbm)
                          ? std::min(once_for_all, static_cast<double>(whole))
                          : once_for_all;
  }
  return traffic;
}

double TilePlan::estimated_cycles(const Chip& chip) const {
  double core = 0;
  const auto run = [&](const Instruction& instruction) {
    const Cost cost = cost_of({}, instruction, chip.pe);
    core += (cost.setup + cost.arithmetic) * static_cast<double>(instruction.runs_in(turns));
  };
  for (int member = 0; member < std::ssize(task.fusion.members); ++member) {
    run(instruction_of(member));
  }
  double first_and_last_bytes = 0;
  for (int i = 0; i < std::ssize(holdings); ++i) {
    if (holdings[i].is_rounded) run(rounding_of(i));
    if (!task.fusion.values[i].is_loaded && !task.fusion.values[i].is_stored) continue;
    first_and_last_bytes += static_cast<double>(holdings[i].slot_bytes() * cores);
    core += static_cast<double>(chip.pe.launch_cycles * ceil_div(turns, holdings[i].period));
  }

  const auto [through_ports, in_hbm] = traffic(chip.hbm);
  FabricRates rates(chip);
  rates.lead_to_hbm(in_hbm / through_ports);
  const double byte_cycles =
      std::max(rates.host_cycles, rates.link_cycles / static_cast<double>(cores)) / kWaveletBytes;
  const double alone = first_and_last_bytes * byte_cycles;
  const double memory = through_ports * byte_cycles - alone;
  return alone + std::max(core, memory) + kOverlapLoss * std::min(core, memory);
}

}  // namespace wafersim::tiled

#include <fmt/format.h>

#include <array>

#include "sim/opcodes.h"
#include "sim/program.h"

namespace wafersim {
namespace {

std::string text_of(const Rect& area) {
  return fmt::format("{}x{} at ({}, {})", area.width, area.height, area.x, area.y);
}

/// "[32/turn:4, 256/x:16]" is a batch of 32 in turns of 4, by 256 features in columns of 16.
std::string text_of(const Shape& shape, const Layout& layout) {
  constexpr std::array<std::string_view, 4> kAlong{"x", "y", "turn", "share"};
  std::vector<std::string> axes;
  for (const int64_t extent : shape) axes.push_back(std::to_string(extent));
  std::string copies;
  for (const Split& split : layout.splits) {
    const std::string_view along = kAlong[static_cast<int>(split.along)];
    std::string& text = split.axis == Split::kFirstCopy ? copies : axes[split.axis];
    text += split.axis == Split::kFirstCopy ? fmt::format(" first along {}", along)
                                            : fmt::format("/{}:{}", along, split.block);
    if (split.extent() != split.block) text += fmt::format(" in {}", split.extent());
    if (split.period > 1) text += fmt::format(" every {}", split.period);
    if (split.cycle > 0) text += fmt::format(" mod {}", split.cycle);
  }
  return fmt::format("[{}]{}", fmt::join(axes, ", "), copies);
}

std::string text_of(const std::vector<Operand>& operands) {
  std::vector<std::string> names;
  for (const Operand& operand : operands) {
    names.push_back(fmt::format("{}{}", operand.is_stream() ? "route" : "b", operand.id));
    if (!operand.windows.empty()) names.back() += " through windows";
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string text_of(const Instruction& instruction) {
  std::string text =
      fmt::format("{:8} {} <- {} over {}", kOpcodeNames[static_cast<int>(instruction.opcode)],
                  text_of(instruction.outputs), text_of(instruction.inputs),
                  text_of(instruction.space, instruction.work));
  for (const Step& step : instruction.expression.steps) {
    if (argument_count(step.function) > 0) text += fmt::format(" {}", name_of(step.function));
  }
  if (instruction.combine == Combine::maximum) text += " maximum";
  if (instruction.accumulates) text += ", accumulating";
  if (instruction.sum_format != kFloat32) {
    text += fmt::format(", sums in {}", name_of(instruction.sum_format));
  }
  if (instruction.gathers_shares) text += ", gathering shares";
  if (instruction.gathers_blocks) text += ", gathering blocks";
  if (instruction.period > 1) text += fmt::format(", every {} turns", instruction.period);
  if (instruction.skipping.is_on()) {
    text += fmt::format(", skipping all but {}", instruction.skipping.elements);
  }
  if (instruction.turns_carried > 1)
    text += fmt::format(", for {} turns", instruction.turns_carried);
  if (instruction.in_background()) text += ", in the background";
  if (!instruction.prologue.empty())
    text += fmt::format(", after {} scalar steps", instruction.prologue.size());
  if (instruction.lag > 0) text += fmt::format(", lag {}", instruction.lag);
  return text;
}

void dump_layouts(const Program& program, std::ostream& out) {
  out << "\nlayouts\n";
  for (size_t id = 0; id < program.code.buffers.size(); ++id) {
    const Buffer& buffer = program.code.buffers[id];
    out << fmt::format("  b{} {} {} {} ", id, program.dataflow.tensors[buffer.tensor].name,
                       name_of(buffer.format), text_of(buffer.shape, buffer.layout));
    if (buffer.off_wafer) {
      out << (program.has_hbm() ? "in HBM\n" : "in the host\n");
      continue;
    }
    out << fmt::format("on {}, {} x {} bytes from {:#x}, routines {} to {}\n",
                       text_of(buffer.layout.area), buffer.slots, buffer.slot_bytes, buffer.address,
                       buffer.first_routine, buffer.last_routine);
  }
}

void dump_hbm(const Program& program, std::ostream& out) {
  out << fmt::format("\nHBM of each chip, sharding {}\n", name_of(program.sharing.sharding));
  for (const HbmBlock& block : program.hbm) {
    out << fmt::format("  {}, {} bytes, routines {} to {}\n",
                       program.dataflow.tensors[block.tensor].name, block.bytes,
                       block.first_routine, block.last_routine);
  }
}

void dump_zones(const Program& program, std::ostream& out) {
  out << "\nzones\n";
  for (size_t id = 0; id < program.zones.size(); ++id) {
    const Zone& zone = program.zones[id];
    out << fmt::format("  zone{} {}, {} bytes of code\n", id, text_of(zone.area), zone.code_bytes);
  }
}

void dump_class(const Program& program, const TileClass& tiles, std::ostream& out) {
  const std::string_view ports = program.has_hbm() ? "HBM ports" : "host ports";
  out << fmt::format("    {} {}\n", program.is_host_port(tiles) ? ports : "PEs",
                     text_of(tiles.area));
  for (const Loop& loop : tiles.loops) {
    out << (loop.turns > 1 ? fmt::format("      {} turns\n", loop.turns) : "      once\n");
    for (const int id : loop.body) {
      out << "        " << text_of(program.code.instructions[id]) << '\n';
    }
  }
}

void dump_routine(const Program& program, int id, std::ostream& out) {
  const Routine& routine = program.routines[id];
  out << fmt::format("  routine {} of {} on zone{}", id, program.dataflow.layers[routine.layer],
                     fmt::join(routine.zones, " and zone"));
  if (routine.repeats.area() > 1) {
    out << fmt::format(", {}x{} cells at a pitch of ({}, {})", routine.repeats.width,
                       routine.repeats.height, routine.pitch.x, routine.pitch.y);
  }
  if (routine.hbm_share < 1)
    out << fmt::format(", {:.0f}% of its bytes in HBM", 100 * routine.hbm_share);
  out << (routine.lag > 0 ? fmt::format(", lag {}\n", routine.lag) : "\n");
  for (const Exchange& exchange : routine.exchanges) {
    out << fmt::format(
        "    {} of {} bytes between the chips, {}\n",
        exchange.kind == Exchange::Kind::all_gather ? "all-gather" : "reduce-scatter",
        exchange.bytes, exchange.in_each_launch ? "in each launch" : "once");
  }
  for (size_t number = 0; number < routine.routes.size(); ++number) {
    const Route& route = routine.routes[number];
    out << fmt::format("    route{} colour {}", number, route.colours[0]);
    if (route.is_chain) out << " and " << route.colours[1];
    out << " from " << text_of(route.sources);
    for (const Point corner : route.path) out << fmt::format(" by ({}, {})", corner.x, corner.y);
    out << " to " << text_of(route.readers) << '\n';
  }
  for (const TileClass& tiles : routine.classes) dump_class(program, tiles, out);
}

void dump_sweeps(const Program& program, std::ostream& out) {
  out << "\ntile code and routes, which are relative to each source\n";
  for (const Sweep& sweep : program.sweeps) {
    const std::string_view once = sweep.over_shards ? "once, on each chip's shard\n" : "once\n";
    out << (sweep.over_samples ? "for each micro-batch\n" : once);
    for (const int id : sweep.store) {
      const TensorId made = program.dataflow.primitives[id].outputs[0].tensor;
      out << fmt::format("  first, in the weight store: {}\n", program.dataflow.tensors[made].name);
    }
    for (int i = 0; i < sweep.routines; ++i) dump_routine(program, sweep.first_routine + i, out);
  }
}

}  // namespace

void dump(const Program& program, std::ostream& out) {
  const Sharing& sharing = program.sharing;
  out << fmt::format("{} on {}x{} PEs, {} samples at a time\n", name_of(program.execution),
                     program.grid.width, program.grid.height, sharing.samples);
  out << fmt::format("micro-batches {}, panels {}, systems {}\n", sharing.micro_batches,
                     sharing.panels, sharing.systems);
  dump_zones(program, out);
  if (program.has_hbm()) dump_hbm(program, out);
  dump_layouts(program, out);
  dump_sweeps(program, out);
}

}  // namespace wafersim

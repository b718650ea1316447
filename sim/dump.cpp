#include <fmt/format.h>

#include <array>

#include "sim/program.h"

namespace wafersim {
namespace {

std::string text_of(const Rect& area) {
  return fmt::format("{}x{} at ({}, {})", area.width, area.height, area.x, area.y);
}

/// "[32/turn:4, 256/x:16]" is a batch of 32 in turns of 4, by 256 features in columns of 16.
std::string text_of(const Shape& shape, const Layout& layout) {
  constexpr std::array<std::string_view, 3> kAlong{"x", "y", "turn"};
  std::vector<std::string> axes;
  for (const int64_t extent : shape) axes.push_back(std::to_string(extent));
  for (const Split& split : layout.splits) {
    axes[split.axis] += fmt::format("/{}:{}", kAlong[static_cast<int>(split.along)], split.block);
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string text_of(const std::vector<Operand>& operands) {
  std::vector<std::string> names;
  for (const Operand& operand : operands) {
    names.push_back(fmt::format("{}{}", operand.is_stream() ? "route" : "b", operand.id));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string text_of(const Instruction& instruction) {
  constexpr std::array<std::string_view, 6> kOpcodes{"contract", "map",  "reduce",
                                                     "copy",     "join", "insert"};
  std::string text =
      fmt::format("{:8} {} <- {} over {}", kOpcodes[static_cast<int>(instruction.opcode)],
                  text_of(instruction.outputs), text_of(instruction.inputs),
                  text_of(instruction.space, instruction.work));
  for (const Step& step : instruction.expression.steps) {
    if (argument_count(step.function) > 0) text += fmt::format(" {}", name_of(step.function));
  }
  if (instruction.combine == Combine::maximum) text += " maximum";
  if (instruction.accumulates) text += ", accumulating";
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
      out << "in the host\n";
      continue;
    }
    out << fmt::format("on {}, {} x {} bytes from {:#x}, phases {} to {}\n",
                       text_of(buffer.layout.area), buffer.slots, buffer.slot_bytes, buffer.address,
                       buffer.first_phase, buffer.last_phase);
  }
}

void dump_code(const Program& program, std::ostream& out) {
  out << "\ntile code\n";
  for (const TileClass& tiles : program.classes) {
    out << fmt::format("  {} {}\n", program.is_host_port(tiles) ? "host ports" : "PEs",
                       text_of(tiles.area));
    for (const Loop& loop : tiles.loops) {
      out << fmt::format("    phase {}{}\n", loop.phase,
                         loop.turns > 1 ? fmt::format(", {} turns", loop.turns) : "");
      for (const int id : loop.body)
        out << "      " << text_of(program.code.instructions[id]) << '\n';
    }
  }
}

void dump_routes(const Program& program, std::ostream& out) {
  out << "\nroutes, relative to each source\n";
  for (size_t id = 0; id < program.routes.size(); ++id) {
    const Route& route = program.routes[id];
    out << fmt::format("  route{} colour {}", id, route.colours[0]);
    if (route.is_chain) out << " and " << route.colours[1];
    out << " from " << text_of(route.sources);
    for (const Point corner : route.path) out << fmt::format(" by ({}, {})", corner.x, corner.y);
    out << " to " << text_of(route.readers) << '\n';
  }
}

}  // namespace

void dump(const Program& program, std::ostream& out) {
  out << fmt::format("{} on {}x{} PEs, {} samples at a time\n", name_of(program.execution),
                     program.grid.width, program.grid.height, program.micro_batch);
  dump_layouts(program, out);
  dump_code(program, out);
  dump_routes(program, out);
}

}  // namespace wafersim

#include "mapping/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace wafersim {
namespace {

struct Demand {
  int colours = 0;
  int threads = 0;
  int inputs = 0;
  int outputs = 0;
};

/// A transfer that is carried all through a loop keeps its thread and its queues. The others can
/// take turns, except that the last tile of a line may end a chain and take its own part of the
/// broadcast at once.
void add_streams(Demand& most, const TileClass& tiles, const Code& code) {
  Demand carried;
  for (const Loop& loop : tiles.loops) {
    for (const int id : loop.body) {
      const Instruction& instruction = code.instructions[id];
      if (instruction.turns_carried == 1) continue;
      ++carried.threads;
      carried.inputs += instruction.stream_in() != nullptr ? 1 : 0;
      carried.outputs += instruction.stream_out() != nullptr ? 1 : 0;
    }
  }
  most.threads = std::max({most.threads, carried.threads + 1, 2});
  most.inputs = std::max({most.inputs, carried.inputs + 1, 2});
  most.outputs = std::max(most.outputs, carried.outputs + 1);
}

Demand demand_of(const Program& program) {
  Demand most;
  for (const Routine& routine : program.routines) {
    for (const Route& route : routine.routes) {
      most.colours = std::max(most.colours, std::ranges::max(route.colours) + 1);
    }
    for (const TileClass& tiles : routine.classes) {
      if (!program.is_host_port(tiles)) add_streams(most, tiles, program.code);
    }
  }
  return most;
}

}  // namespace

std::optional<DoesNotFit> lack_of_fabric_resources(const Program& program, const Chip& chip) {
  struct Need {
    std::string_view what;
    std::string_view key;
    int64_t needed;
    int64_t available;
  };
  const Demand demand = demand_of(program);
  const std::array<Need, 4> needs{{
      {"colours", "fabric.colours", demand.colours, chip.fabric.colours},
      {"background threads", "pe.background_threads", demand.threads, chip.pe.background_threads},
      {"input queues", "pe.input_queue_words", demand.inputs,
       std::ssize(chip.pe.input_queue_words)},
      {"output queues", "pe.output_queue_words", demand.outputs,
       std::ssize(chip.pe.output_queue_words)},
  }};
  const Need& worst =
      *std::ranges::max_element(needs, {}, [](const Need& n) { return n.needed - n.available; });
  if (worst.needed <= worst.available) return std::nullopt;
  return DoesNotFit(
      fmt::format("the {} mapping needs {} {}, and the chip has {}", name_of(program.execution),
                  worst.needed, worst.what, worst.available),
      {.fix = fmt::format("give the chip more with arch.{}", worst.key)});
}

}  // namespace wafersim

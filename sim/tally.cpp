#include "sim/tally.h"

#include "pe/core/cost.h"

namespace wafersim {
namespace {

void add_turns(Tally& tally, const Instruction& instruction, const Cost& cost, int64_t turns) {
  tally.arithmetic += cost.arithmetic * static_cast<double>(turns);
  tally.setup += (cost.setup + cost.dispatch) * static_cast<double>(turns);
  if (const Operand* in = instruction.stream_in()) {
    tally.received[in->id] += cost.wavelets_in * turns;
  }
  if (const Operand* out = instruction.stream_out()) {
    tally.sent[out->id] += cost.wavelets_out * turns;
  }
}

}  // namespace

std::vector<Tally> tally_classes(const Program& program, const Routine& routine, const Chip& chip) {
  std::vector<Tally> tallies;
  tallies.reserve(routine.classes.size());
  for (const TileClass& tiles : routine.classes) {
    const PeSpec& pe = program.is_host_port(tiles) ? host_port_spec() : chip.pe;
    Tally& tally = tallies.emplace_back();
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        const Instruction& instruction = program.code.instructions[id];
        add_turns(tally, instruction, cost_of(program.code, instruction, pe),
                  instruction.runs_in(loop.turns));
      }
    }
  }
  return tallies;
}

double total_of(const std::map<int, int64_t>& wavelets) {
  double total = 0;
  for (const auto& [route, count] : wavelets) total += static_cast<double>(count);
  return total;
}

int64_t operations_of(const TileClass& tiles, const Code& code) {
  int64_t count = 0;
  for (const Loop& loop : tiles.loops) {
    for (const int id : loop.body) count += operation_count(code.instructions[id]);
  }
  return count;
}

}  // namespace wafersim

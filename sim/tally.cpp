#include "sim/tally.h"

#include "pe/core/cost.h"

namespace wafersim {
namespace {

void add_turns(Tally& tally, const Instruction& instruction, const Cost& cost, int64_t turns) {
  const double arithmetic = cost.arithmetic * static_cast<double>(turns);
  const double setup = (cost.setup + cost.dispatch) * static_cast<double>(turns);
  tally.arithmetic += arithmetic;
  tally.setup += setup;
  tally.layer_cycles[instruction.layer] += arithmetic + setup;
  if (const Operand* in = instruction.stream_in()) {
    tally.received[in->id] += cost.wavelets_in * turns;
  }
  if (const Operand* out = instruction.stream_out()) {
    tally.sent[out->id] += cost.wavelets_out * turns;
  }
}

}  // namespace

std::vector<Tally> tally_classes(const Program& program, const Chip& chip) {
  std::vector<Tally> tallies;
  for (const TileClass& tiles : program.classes) {
    const PeSpec& pe = spec_of(program, tiles, chip);
    Tally& tally = tallies.emplace_back();
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        const Instruction& instruction = program.code.instructions[id];
        const auto cost_in = [&](int64_t turn) {
          const Box block = instruction.work.block(instruction.space, tiles.area.first(), turn);
          return cost_of(program.code, instruction, block, pe);
        };
        // Only the last turn can have a shorter block.
        if (loop.turns > 1) add_turns(tally, instruction, cost_in(0), loop.turns - 1);
        add_turns(tally, instruction, cost_in(loop.turns - 1), 1);
      }
    }
  }
  return tallies;
}

const PeSpec& spec_of(const Program& program, const TileClass& tiles, const Chip& chip) {
  static const PeSpec host_port = host_port_spec();
  return program.is_host_port(tiles) ? host_port : chip.pe;
}

}  // namespace wafersim

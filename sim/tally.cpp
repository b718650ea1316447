#include "sim/tally.h"

#include <boost/container/flat_map.hpp>
#include <utility>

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
  // Most instructions are shared by several classes.
  boost::container::flat_map<std::pair<int, bool>, Cost> costs;
  for (const TileClass& tiles : routine.classes) {
    const bool is_port = program.is_host_port(tiles);
    const PeSpec& pe = is_port ? host_port_spec() : chip.pe;
    Tally& tally = tallies.emplace_back();
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        const Instruction& instruction = program.code.instructions[id];
        const auto [known, is_new] = costs.try_emplace({id, is_port});
        if (is_new) known->second = cost_of(program.code, instruction, pe);
        add_turns(tally, instruction, known->second, instruction.runs_in(loop.turns));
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

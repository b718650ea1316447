#include "mapping/code/tile_classes.h"

#include <algorithm>
#include <map>
#include <set>

#include "pe/core/cost.h"

namespace wafersim {
namespace {

struct Cuts {
  std::set<int> x;
  std::set<int> y;

  void add(const Instruction& instruction, const Rect& tiles) {
    x.insert({tiles.x, tiles.x + tiles.width});
    y.insert({tiles.y, tiles.y + tiles.height});
    const Point last = instruction.work.area.last();
    for (const Split& split : instruction.work.splits) {
      if (instruction.space[split.axis] % split.block == 0) continue;
      if (split.along == Along::x && last.x > tiles.x && last.x <= tiles.last().x) x.insert(last.x);
      if (split.along == Along::y && last.y > tiles.y && last.y <= tiles.last().y) y.insert(last.y);
    }
  }
};

/// A PE that takes the layers in turn is given each layer's code with its weights.
int64_t code_bytes(const Program& program, const TileClass& tiles, const PeSpec& pe) {
  const bool one_layer_at_a_time = program.execution == Execution::weight_streaming;
  std::map<int, int64_t> operations;
  int64_t most = 0;
  for (const Loop& loop : tiles.loops) {
    for (const int id : loop.body) {
      const Instruction& instruction = program.code.instructions[id];
      int64_t& count = operations[one_layer_at_a_time ? instruction.layer : 0];
      count += operation_count(instruction);
      most = std::max(most, count);
    }
  }
  return pe.runtime_bytes + most * pe.instruction_bytes;
}

}  // namespace

void add_tile_classes(Program& program, const Rect& zone, std::span<const Placement> placements,
                      std::span<const int64_t> turns, const PeSpec& pe) {
  std::vector<int> own;
  Cuts cuts;
  for (int id = 0; id < std::ssize(placements); ++id) {
    if (!placements[id].tiles.overlaps(zone)) continue;
    own.push_back(id);
    cuts.add(program.code.instructions[id], placements[id].tiles.intersection(zone));
  }
  if (own.empty()) return;
  std::ranges::stable_sort(own, {}, [&](int id) { return placements[id].phase; });

  for (auto y = cuts.y.begin(); std::next(y) != cuts.y.end(); ++y) {
    for (auto x = cuts.x.begin(); std::next(x) != cuts.x.end(); ++x) {
      TileClass tiles{.area = {*x, *y, *std::next(x) - *x, *std::next(y) - *y}};
      for (const int id : own) {
        const auto& [where, phase] = placements[id];
        if (!where.contains(tiles.area.first())) continue;
        if (tiles.loops.empty() || tiles.loops.back().phase != phase) {
          tiles.loops.push_back({.phase = phase, .turns = turns[phase]});
        }
        tiles.loops.back().body.push_back(id);
      }
      if (tiles.loops.empty()) continue;
      if (!program.is_host_port(tiles)) tiles.code_bytes = code_bytes(program, tiles, pe);
      program.classes.push_back(std::move(tiles));
    }
  }
}

}  // namespace wafersim

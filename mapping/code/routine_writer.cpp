#include "mapping/code/routine_writer.h"

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <boost/container/small_vector.hpp>
#include <functional>
#include <utility>

namespace wafersim {
namespace {

constexpr size_t kUsualLoopBody = 6;

}  // namespace

int RoutineWriter::add_phase(int64_t turns) {
  turns_.push_back(turns);
  return static_cast<int>(turns_.size()) - 1;
}

int RoutineWriter::add_route(Route route) {
  routine_.routes.push_back(std::move(route));
  return static_cast<int>(routine_.routes.size()) - 1;
}

void RoutineWriter::emit(When when, const Rect& tiles, Instruction instruction) {
  instruction.lag = when.lag;
  placements_.push_back({assembler_.add_instruction(std::move(instruction)), when.phase, tiles});
}

void RoutineWriter::finish(std::span<const Rect> parts) && {
  std::ranges::stable_sort(placements_, {}, &Placement::phase);
  Rect all;
  for (const Placement& placement : placements_) all = all.hull(placement.tiles);
  for (const Rect& part : parts.empty() ? std::span<const Rect>(&all, 1) : parts) add_classes(part);
  assembler_.add_routine(sweep_, std::move(routine_));
}

void RoutineWriter::add_classes(const Rect& part) {
  using Cuts =
      boost::container::flat_set<int, std::less<>, boost::container::small_vector<int, 16>>;
  Cuts columns;
  Cuts rows;
  for (const Placement& placement : placements_) {
    const Rect tiles = placement.tiles.intersection(part);
    if (tiles.empty()) continue;
    for (const int x : {tiles.x, tiles.x + tiles.width}) columns.insert(x);
    for (const int y : {tiles.y, tiles.y + tiles.height}) rows.insert(y);
  }
  if (rows.empty()) return;

  routine_.classes.reserve(routine_.classes.size() + (rows.size() - 1) * (columns.size() - 1));
  for (auto y = rows.begin(); std::next(y) != rows.end(); ++y) {
    for (auto x = columns.begin(); std::next(x) != columns.end(); ++x) {
      TileClass tiles{.area = {*x, *y, *std::next(x) - *x, *std::next(y) - *y}};
      int phase = -1;
      for (const Placement& placement : placements_) {
        if (!placement.tiles.contains(tiles.area.first())) continue;
        if (std::exchange(phase, placement.phase) != placement.phase) {
          tiles.loops.push_back({.turns = turns_[phase]});
          tiles.loops.back().body.reserve(kUsualLoopBody);
        }
        tiles.loops.back().body.push_back(placement.instruction);
      }
      if (!tiles.loops.empty()) routine_.classes.push_back(std::move(tiles));
    }
  }
}

}  // namespace wafersim

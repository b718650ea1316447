#include "sim/deadlock.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"

namespace wafersim {
namespace {

constexpr size_t kMostLines = 16;

std::string name_of(const Cell& cell, Point tile) {
  const auto [x, y] = tile + cell.origin;
  return cell.is_host_port(tile) ? fmt::format("host port {}", x)
                                 : fmt::format("PE ({}, {})", x, y);
}

std::string describe(const Cell& cell, const Wait& wait) {
  const Instruction& instruction = cell.code().instructions[wait.instruction];
  const Operand* stream = wait.to_send ? instruction.stream_out() : instruction.stream_in();
  const Point source = (wait.to_send ? wait.tile : wait.other) + cell.origin;
  return fmt::format("\n  {} waits for {} to {} on colour {}, in layer {}",
                     name_of(cell, wait.tile), name_of(cell, wait.other),
                     wait.to_send ? "receive" : "send",
                     cell.routine.routes[stream->id].colour_from(source),
                     cell.program.dataflow.layers[cell.routine.layer]);
}

}  // namespace

Deadlock explain_deadlock(const Cell& cell, std::span<const Wait> waits) {
  ensure(!waits.empty(), "tiles have stopped, yet none of them waits");
  std::map<Point, const Wait*> wait_of;
  for (const Wait& wait : waits) wait_of.emplace(wait.tile, &wait);

  std::vector<const Wait*> trail;
  std::map<Point, size_t> place_on_trail;
  Point tile = waits.front().tile;
  while (wait_of.contains(tile) && place_on_trail.emplace(tile, trail.size()).second) {
    trail.push_back(wait_of[tile]);
    tile = trail.back()->other;
  }

  const bool is_circle = wait_of.contains(tile);
  const size_t first = std::max(is_circle ? place_on_trail[tile] : 0,
                                trail.size() - std::min(trail.size(), kMostLines));
  std::string text = fmt::format("deadlock: {} {} cannot go on", wait_of.size(),
                                 wait_of.size() == 1 ? "tile" : "tiles");
  for (size_t i = first; i < trail.size(); ++i) text += describe(cell, *trail[i]);
  if (!is_circle) text += fmt::format("\n  {} has no code left", name_of(cell, tile));
  return Deadlock(text);
}

}  // namespace wafersim

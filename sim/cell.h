#pragma once

#include <vector>

#include "base/chip.h"
#include "fabric/bandwidth.h"
#include "sim/program.h"

namespace wafersim {

/// What the engines simulate of a routine: its first cell alone, on a grid that is no larger than
/// the cell. Classes and routes count from that grid's corner.
struct Cell {
  /// Both must outlive it.
  Cell(const Program& source, const Routine& first_of);

  const Code& code() const { return program.code; }
  bool is_host_port(Point tile) const { return tile.y == grid.height; }
  /// Null if the tile has no code.
  const TileClass* class_of(Point tile) const;
  /// The PE that runs a class's code.
  const PeSpec& spec_of(const TileClass& tiles, const Chip& chip) const;
  /// With the cell's share of the host's link.
  FabricRates rates(const Chip& chip) const;

  const Program& program;
  const Routine& routine;
  Point origin;  ///< The corner on the program's grid.
  Size grid;     ///< Host ports, if it has any, are the row beyond.
  std::vector<TileClass> classes;
  std::vector<Route> routes;
  /// The cells that use the host's link at once, each for data of its own. Weights are fanned out
  /// to the panels, and gradients summed, at the wafer's edge.
  int link_sharers = 1;
};

}  // namespace wafersim

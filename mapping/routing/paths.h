#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// Finds short paths between rectangles that keep off the links of earlier paths. Paths run on the
/// rows and columns of the rectangles' edges, so the search does not grow with the wafer.
class PathFinder {
 public:
  /// The tiles of `port_row` have no links between them.
  PathFinder(std::span<const Rect> areas, int port_row);
  ~PathFinder();

  /// From a corner of an area to the first tile of `target` that it meets, which must hold such a
  /// corner. Gives the end of each straight piece, relative to the source.
  std::vector<Point> find(Point source, const Rect& target);

 private:
  struct Lattice;
  std::unique_ptr<Lattice> lattice_;
};

}  // namespace wafersim

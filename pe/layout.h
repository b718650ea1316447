#pragma once

#include <vector>

#include "base/geometry.h"
#include "base/shape.h"

namespace wafersim {

/// What chooses a block: the tile's column, its row, or the turn of the loop that it is in.
enum class Along : uint8_t { x, y, turn };

/// An axis cut into blocks. The last block may be short.
struct Split {
  int axis = 0;
  Along along = Along::x;
  int64_t block = 1;

  bool operator==(const Split&) const = default;
};

/// How an index space lies on a rectangle. Along a direction with no split it is copied.
struct Layout {
  Rect area;
  std::vector<Split> splits;  ///< At most one for each direction, and one for each axis.

  bool operator==(const Layout&) const = default;

  /// Null if there is none.
  const Split* split(Along along) const;
  Layout without(Along along) const;

  /// The layout of an operand that has only these axes of the space.
  Layout of_operand(const std::vector<int>& axes) const;

  /// The indices that a tile has in a turn. Empty beyond either end of a split.
  Box block(const Shape& shape, Point tile, int64_t turn) const;
  /// The extents of the largest block.
  Shape block_shape(Shape shape) const;
};

}  // namespace wafersim

#pragma once

#include <vector>

#include "base/geometry.h"
#include "base/shape.h"
#include "pe/tensor.h"

namespace wafersim {

/// What chooses a block.
enum class Along : uint8_t {
  x,      ///< The tile's column.
  y,      ///< Its row.
  turn,   ///< The turn of the loop that it is in.
  share,  ///< The part of the batch that it works on: a micro-batch of one replica.
};

/// A position along each of those.
struct Place {
  Point tile;
  int64_t turn = 0;
  int64_t share = 0;
};

/// An axis cut into blocks, which the positions along one direction count through like a digit.
struct Split {
  /// Cuts nothing, but leaves every block after the first empty: it picks one of several copies.
  static constexpr int kFirstCopy = -1;

  int axis = 0;
  Along along = Along::x;
  int64_t block = 1;
  int64_t period = 1;  ///< So many positions in a row have the same block.
  int64_t cycle = 0;   ///< After so many positions the count starts again; 0 for never.
  // Under a window, a block has a halo. It then has the indices i for which i * divisor lies in it.
  int64_t before = 0;
  int64_t after = 0;
  int64_t divisor = 1;

  bool operator==(const Split&) const = default;

  int64_t digit(int64_t position) const {
    return (cycle == 0 ? position : position % cycle) / period;
  }
  /// The first index of a block, which a halo may put below 0.
  int64_t origin(int64_t digit) const {
    const int64_t scaled = digit * block - before;
    return scaled > 0 ? ceil_div(scaled, divisor) : scaled / divisor;
  }
  /// The room that a block takes.
  int64_t extent() const { return (before + block - 1 + after) / divisor + 1; }
};

/// A tile's part of an index space. All tiles walk boxes of one size, so that they can share their
/// code, and mask what lies beyond the ends.
struct Block {
  Box padded;
  Box valid;  ///< Within `padded`. It may be empty.
};

/// How an index space lies on a rectangle. Along a direction with no split it is copied.
struct Layout {
  Rect area;
  /// Within a direction, the slowest digit comes first. A split cuts the blocks of any earlier one
  /// of its axis, and then neither has a halo.
  std::vector<Split> splits;

  bool operator==(const Layout&) const = default;

  bool is_split(Along along) const;
  std::vector<Split> splits_along(Along along) const;
  Layout without(Along along) const;

  /// What each tile needs of an operand, as it walks its block of `space`.
  Layout of_operand(const Shape& space, const std::vector<int>& axes,
                    const std::vector<Window>& windows = {}) const;

  /// Positions count from the first tile of the area.
  Block block(const Shape& shape, const Place& place) const;
  /// Whether an earlier position has a block that differs only along axes other than these.
  bool follows_another(const std::vector<int>& kept_axes, const Place& place) const;
  /// The extents of every padded block.
  Shape block_shape(Shape shape) const;
};

}  // namespace wafersim

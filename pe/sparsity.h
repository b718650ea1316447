#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/shape.h"

namespace wafersim {

/// Which elements of a tensor may be other than 0. Each step along an axis turns a pointer by an
/// irrational share of a circle, and an element is kept where it points into a fixed arc. So any
/// block keeps nearly its fair share, wherever it lies and whatever its shape.
struct SparsityMask {
  std::vector<uint32_t> steps;  ///< For each axis, of a circle of 2^32. None if all is kept.
  uint32_t start = 0;           ///< Where the pointer is at index 0.
  uint32_t arc_end = 0;         ///< The last position that is kept, from 0 on.

  /// Drops the share `sparsity`. Masks of different seeds are shifted against each other.
  static SparsityMask drawn(size_t rank, double sparsity, std::string_view seed);

  bool empty() const { return steps.empty(); }
  /// The share that is kept.
  double density() const;

  uint32_t pointer_at(const PerAxis& index) const {
    uint32_t pointer = start;
    for (size_t axis = 0; axis < steps.size(); ++axis) {
      pointer += steps[axis] * static_cast<uint32_t>(index[axis]);
    }
    return pointer;
  }
  bool keeps(const PerAxis& index) const { return empty() || pointer_at(index) <= arc_end; }

  /// The mask over a space in which the tensor's axes are `axes`.
  SparsityMask in_space(size_t rank, const std::vector<int>& axes) const;
  /// No block of these extents keeps more, wherever it lies and whatever the seed.
  int64_t most_kept(Shape block) const;
  /// Sets to 0 what is not kept, of a whole tensor.
  void apply(const Shape& shape, std::span<float> values) const;
};

}  // namespace wafersim

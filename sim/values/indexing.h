#pragma once

#include <vector>

#include "sim/dataflow.h"

namespace wafersim {

/// A tensor's stride along each axis of the space: 0 along those that it does not name.
PerAxis strides_in_space(const Dataflow& dataflow, const Access& access);

bool names_axis(const Access& access, int axis);

/// The part of a space that lies along the axes for which `keep(axis)` holds, at index 0 of the
/// rest.
template <typename Keep>
Box subspace(const Shape& space, Keep keep) {
  Box box = Box::whole(space);
  for (int axis = 0; axis < box.rank; ++axis) {
    if (!keep(axis)) box.extent[axis] = 1;
  }
  return box;
}

/// The axes that a contraction or reduction keeps, and those that it joins.
Box kept_subspace(const Primitive& primitive);
Box summed_subspace(const Primitive& primitive);

/// Cuts a box by the entry of `order` at `level`. If there is none, the box is the only block.
std::vector<Box> blocks_of(const Box& box, const std::vector<SumLevel>& order, size_t level);

/// The offset of each index of the boxes: box after box, each in row-major order.
std::vector<int64_t> offsets_in(const std::vector<Box>& boxes, const PerAxis& strides);

}  // namespace wafersim

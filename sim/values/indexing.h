#pragma once

#include <vector>

#include "sim/dataflow.h"

namespace wafersim {

/// The stride of an access without windows along each axis of the space.
PerAxis strides_in_space(const Dataflow& dataflow, const Access& access);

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

/// The strides that number a box's indices in row-major order: 0 along axes of one index.
PerAxis strides_within(const Box& box);

/// The offset of each index of a box, in row-major order.
std::vector<int64_t> offsets_in(const Box& box, const PerAxis& strides);
void append_offsets(const Box& box, const PerAxis& strides, std::vector<int64_t>& offsets);

}  // namespace wafersim

#include "sim/values/indexing.h"

#include "pe/walk.h"

namespace wafersim {

PerAxis strides_in_space(const Dataflow& dataflow, const Access& access) {
  const PerAxis own = row_major_strides(dataflow.tensors[access.tensor].shape);
  PerAxis strides{};
  for (size_t axis = 0; axis < access.axes.size(); ++axis) strides[access.axes[axis]] += own[axis];
  return strides;
}

Box kept_subspace(const Primitive& primitive) {
  return subspace(primitive.space,
                  [&](int axis) { return primitive.outputs[0].varies_along(axis); });
}

Box summed_subspace(const Primitive& primitive) {
  return subspace(primitive.space,
                  [&](int axis) { return !primitive.outputs[0].varies_along(axis); });
}

PerAxis strides_within(const Box& box) {
  PerAxis strides = row_major_strides({box.extent.begin(), box.extent.begin() + box.rank});
  for (int axis = 0; axis < box.rank; ++axis) {
    if (box.extent[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

std::vector<int64_t> offsets_in(const Box& box, const PerAxis& strides) {
  std::vector<int64_t> offsets;
  offsets.reserve(box.size());
  append_offsets(box, strides, offsets);
  return offsets;
}

void append_offsets(const Box& box, const PerAxis& strides, std::vector<int64_t>& offsets) {
  const int64_t first = offset_of(box.origin, strides);
  Walk walk(box, strides);
  walk.take(box.size(), [&](int64_t offset, int64_t count) {
    for (int64_t i = 0; i < count; ++i) offsets.push_back(first + offset + i * walk.stride());
  });
}

}  // namespace wafersim

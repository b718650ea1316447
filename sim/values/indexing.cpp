#include "sim/values/indexing.h"

#include <algorithm>

#include "pe/walk.h"

namespace wafersim {

PerAxis strides_in_space(const Dataflow& dataflow, const Access& access) {
  const PerAxis own = row_major_strides(dataflow.tensors[access.tensor].shape);
  PerAxis strides{};
  for (size_t axis = 0; axis < access.axes.size(); ++axis) strides[access.axes[axis]] += own[axis];
  return strides;
}

bool names_axis(const Access& access, int axis) {
  return std::ranges::find(access.axes, axis) != access.axes.end();
}

Box kept_subspace(const Primitive& primitive) {
  return subspace(primitive.space,
                  [&](int axis) { return names_axis(primitive.outputs[0], axis); });
}

Box summed_subspace(const Primitive& primitive) {
  return subspace(primitive.space,
                  [&](int axis) { return !names_axis(primitive.outputs[0], axis); });
}

std::vector<Box> blocks_of(const Box& box, const std::vector<SumLevel>& order, size_t level) {
  if (level >= order.size()) return {box};
  const auto [axis, size] = order[level].cuts[0];
  std::vector<Box> blocks;
  for (int64_t first = 0; first < box.extent[axis]; first += size) {
    Box& block = blocks.emplace_back(box);
    block.origin[axis] += first;
    block.extent[axis] = std::min(size, box.extent[axis] - first);
  }
  return blocks;
}

std::vector<int64_t> offsets_in(const std::vector<Box>& boxes, const PerAxis& strides) {
  std::vector<int64_t> offsets;
  for (const Box& box : boxes) {
    PerAxis index = box.origin;
    do {
      offsets.push_back(offset_of(index, strides));
    } while (box.advance(index));
  }
  return offsets;
}

}  // namespace wafersim

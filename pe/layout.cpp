#include "pe/layout.h"

#include <algorithm>

namespace wafersim {

const Split* Layout::split(Along along) const {
  const auto found = std::ranges::find(splits, along, &Split::along);
  return found == splits.end() ? nullptr : &*found;
}

Layout Layout::without(Along along) const {
  Layout rest = *this;
  std::erase_if(rest.splits, [&](const Split& split) { return split.along == along; });
  return rest;
}

Layout Layout::of_operand(const std::vector<int>& axes) const {
  Layout layout{.area = area};
  for (const Split& split : splits) {
    const auto found = std::ranges::find(axes, split.axis);
    if (found == axes.end()) continue;
    layout.splits.push_back({static_cast<int>(found - axes.begin()), split.along, split.block});
  }
  return layout;
}

Box Layout::block(const Shape& shape, Point tile, int64_t turn) const {
  const std::array<int64_t, 3> number{tile.x - area.x, tile.y - area.y, turn};
  Box box = Box::whole(shape);
  for (const Split& split : splits) {
    const int64_t origin = number[static_cast<int>(split.along)] * split.block;
    box.origin[split.axis] = origin;
    box.extent[split.axis] =
        origin < 0 ? 0 : std::clamp<int64_t>(shape[split.axis] - origin, 0, split.block);
  }
  return box;
}

Shape Layout::block_shape(Shape shape) const {
  for (const Split& split : splits) shape[split.axis] = std::min(shape[split.axis], split.block);
  return shape;
}

}  // namespace wafersim

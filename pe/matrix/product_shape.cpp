#include "pe/matrix/product_shape.h"

#include <algorithm>

#include "pe/core/block_work.h"

namespace wafersim {
namespace {

bool names(const Operand& operand, int axis) { return std::ranges::count(operand.axes, axis) > 0; }

bool is_tap(const Operand& operand, int axis) {
  return std::ranges::count(operand.windows, axis, &Window::tap) > 0;
}

int64_t& side_of(ProductShape& shape, const Instruction& contraction, int axis) {
  const Operand& left = contraction.inputs[0];
  const Operand& right = contraction.inputs[1];
  if (!names(contraction.outputs[0], axis))
    return is_tap(left, axis) || is_tap(right, axis) ? shape.taps : shape.k;
  if (!names(right, axis) && !is_tap(right, axis)) return shape.m;
  return names(left, axis) || is_tap(left, axis) ? shape.batch : shape.n;
}

}  // namespace

ProductShape product_shape(const Instruction& contraction, const Box& block) {
  const Operand& left = contraction.inputs[0];
  const Operand& right = contraction.inputs[1];
  ProductShape shape{.operand_bytes = wider(left.format, right.format).bytes()};
  for (int axis = 0; axis < block.rank; ++axis)
    side_of(shape, contraction, axis) *= block.extent[axis];
  // In the gradient of a strided convolution, each tap meets an element at only some of the places.
  int64_t& places = spacing_of(left.windows) >= spacing_of(right.windows) ? shape.m : shape.n;
  places = ceil_div(places, terms_per_issue(contraction));
  return shape;
}

}  // namespace wafersim

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/ops/builder.h"

/// Views that read a tensor through windows. They make no op, unless `x` has a window on the same
/// axis already. Their padding is 0, but minus infinity to a `reduce` by maximum, whose gradient
/// then goes to the first of equal maxima. The batch takes no window.
namespace wafersim::ops {

/// As `spread`, but each window says how its axis of `x` follows the axis of `shape` that it gets.
Value slide(const Value& x, const Shape& shape, const std::vector<int>& axes,
            const std::vector<Window>& windows);

/// `count` places along an axis, from `start` on. Any that lie outside `x` are padding.
Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step = 1);
Value pad(const Value& x, int axis, int64_t before, int64_t after);
/// One map, which adds up the padded parts.
Value concatenate(std::span<const Value> parts, int axis);

/// 1 where a view reads its tensor and 0 where it reads padding, in float32 and varying only along
/// its windows. Nothing if it meets no padding.
std::optional<Value> where_inside(const Value& view);

}  // namespace wafersim::ops

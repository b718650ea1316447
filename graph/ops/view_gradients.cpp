#include "graph/ops/view_gradients.h"

#include <algorithm>

#include "base/error.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

namespace wafersim::ops {
namespace {

/// `x`, of the view's shape, with one axis changed to follow the axis of the view's tensor on which
/// the window is.
Value undone(const Value& x, const Value& view, const Window& window) {
  const int axis = view.axes[window.axis];
  Shape shape = x.shape;
  shape[axis] = view.tensor().shape[window.axis];
  if (!x.varies_along(axis)) return x.rearranged(shape, all_axes(shape));
  return slide(x, shape, all_axes(shape),
               {{.axis = axis,
                 .stride = window.divisor,
                 .tap = window.tap,
                 .dilation = -window.dilation,
                 .offset = -window.offset,
                 .divisor = window.stride}});
}

/// Whether the window only sees the last axis as groups, as of channels. Undoing that would make
/// each sum as many times longer as a group has members.
bool splits_last_axis(const Value& view, const Window& window) {
  const Shape& tensor = view.tensor().shape;
  if (window.axis != std::ssize(tensor) - 1 || window.tap == Window::kNoTap) return false;
  const int64_t members = view.shape[window.tap];
  return window == Window{window.axis, members, window.tap} &&
         view.shape[view.axes.back()] * members == tensor.back();
}

/// The axes of the view's tensor, and then the taps of its windows.
std::vector<int> axes_and_taps(const Value& view) {
  std::vector<int> axes = view.axes;
  for (const Window& window : view.windows) {
    if (window.tap == Window::kNoTap) continue;
    ensure(std::ranges::count(axes, window.tap) == 0, "a tap serves one window and no axis");
    axes.push_back(window.tap);
  }
  return axes;
}

/// Numbers the terms of each maximum downwards from their count, with 0 for padding. It varies only
/// along the axes that decide that.
Value precedence(const Value& view, const std::vector<int>& kept) {
  Builder& builder = *view.builder;
  std::vector<int> joined = all_axes(view.shape);
  std::erase_if(joined, [&](int axis) { return std::ranges::count(kept, axis) > 0; });
  Shape taps;
  for (const int axis : joined) taps.push_back(view.shape[axis]);
  const int64_t count = element_count(taps);

  Value place = index(builder, taps, 0);
  for (int axis = 1; axis < std::ssize(taps); ++axis) {
    place = place * static_cast<double>(taps[axis]) + index(builder, taps, axis);
  }
  Value rank = spread(static_cast<double>(count) - place, view.shape, joined);
  if (const auto inside = where_inside(view)) rank = rank * *inside;
  constexpr int64_t kExactInEveryFormat = 256;
  return count <= kExactInEveryFormat ? cast(rank, view.format()) : rank;
}

}  // namespace

Value onto_tensor(const Value& gradient, const Value& view) {
  if (view.windows.empty()) return reduce(Combine::sum, gradient, view.axes);
  const std::vector<int> varying = axes_and_taps(view);
  if (std::ssize(varying) < view.rank()) {
    return onto_tensor(reduce(Combine::sum, gradient, varying), view.over(varying));
  }
  if (view.batched() && view.windows.size() == 1 && splits_last_axis(view, view.windows[0])) {
    return reshape(gradient.over(varying), view.tensor().shape);
  }

  const auto has_room = [&](const Window& window) {
    return gradient.follows(view.axes[window.axis]);
  };
  Value terms = std::ranges::all_of(view.windows, has_room) ? gradient : copy(gradient);
  for (const Window& window : view.windows) terms = undone(terms, view, window);
  const Value sum = reduce(Combine::sum, terms, view.axes);
  return view.batched() ? sum : stored(sum);
}

Value products_onto_tensor(const Value& a, const Value& b, const Value& view) {
  // The windows that the factors cannot take over are undone in a second step.
  Value first = a;
  Value second = b;
  Value rest = view;
  rest.windows.clear();
  for (const Window& window : view.windows) {
    const int axis = view.axes[window.axis];
    const auto blocks = [&](const Value& x) { return x.varies_along(axis) && !x.follows(axis); };
    if (blocks(a) || blocks(b) || !(a.follows(axis) || b.follows(axis)) ||
        splits_last_axis(view, window)) {
      rest.windows.push_back(window);
      continue;
    }
    first = undone(first, view, window);
    second = undone(second, view, window);
  }
  rest.shape = first.shape;
  const std::vector<int> kept = axes_and_taps(rest);
  return onto_tensor(contract(first, second, kept), rest.over(kept));
}

Value through_maximum(const Value& view, const Value& largest, const Value& gradient,
                      const std::vector<int>& kept) {
  if (view.windows.empty()) {
    // Equal maxima share the gradient.
    const Value is_largest = equal(view, largest);
    const Value ties = spread(reduce(Combine::sum, is_largest, kept), view.shape, kept);
    return select(is_largest, gradient / ties, 0);
  }
  const Value rank = precedence(view, kept);
  const Value winner = reduce(Combine::maximum, select(equal(view, largest), rank, 0), kept);
  return select(equal(rank, spread(winner, view.shape, kept)), gradient, 0);
}

}  // namespace wafersim::ops

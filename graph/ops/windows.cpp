#include "graph/ops/windows.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {
namespace {

bool changes_nothing(const Window& window, int64_t extent, int64_t places) {
  return window == Window{.axis = window.axis} && extent == places;
}

bool meets_padding(const Value& view, const Window& window) {
  const int64_t extent = view.tensor().shape[window.axis];
  const int64_t last_place = view.shape[view.axes[window.axis]] - 1;
  const int64_t last_tap = window.tap == Window::kNoTap ? 0 : view.shape[window.tap] - 1;
  const int64_t reach = window.dilation * last_tap;
  return window.divisor > 1 || window.offset + std::min<int64_t>(reach, 0) < 0 ||
         window.offset + window.stride * last_place + std::max<int64_t>(reach, 0) >= extent;
}

}  // namespace

Value slide(const Value& x, const Shape& shape, const std::vector<int>& axes,
            const std::vector<Window>& windows) {
  ensure(std::ssize(axes) == x.rank(), "each axis needs a place");
  for (int axis = 0; axis < x.rank(); ++axis) {
    ensure(x.shape[axis] == shape[axes[axis]] || std::ranges::count(windows, axis, &Window::axis),
           "only a window changes an axis");
  }
  std::vector<Window> added = windows;
  std::erase_if(added, [&](const Window& window) {
    return changes_nothing(window, x.shape[window.axis], shape[axes[window.axis]]);
  });

  const bool has_room =
      std::ranges::all_of(added, [&](const Window& window) { return x.follows(window.axis); });
  const Value base = has_room ? x : copy(x);
  Value view = base.rearranged(shape, axes);
  for (Window window : added) {
    window.axis = static_cast<int>(std::ranges::find(base.axes, window.axis) - base.axes.begin());
    ensure(window.axis > 0 || !x.batched(), "the batch takes no window");
    view.windows.push_back(window);
  }
  return view;
}

Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step) {
  axis = x.from_start(axis);
  Shape shape = x.shape;
  shape[axis] = count;
  return slide(x, shape, all_axes(shape), {{.axis = axis, .stride = step, .offset = start}});
}

Value pad(const Value& x, int axis, int64_t before, int64_t after) {
  return slice(x, axis, -before, before + x.shape[x.from_start(axis)] + after);
}

Value concatenate(std::span<const Value> parts, int axis) {
  axis = parts.front().from_start(axis);
  int64_t total = 0;
  for (const Value& part : parts) total += part.shape[axis];

  // All the views come first, so that no copy which one of them needs splits the map.
  std::vector<Value> padded;
  int64_t before = 0;
  for (const Value& part : parts) {
    padded.push_back(slice(part, axis, -before, total));
    before += part.shape[axis];
  }
  Value sum = padded.front();
  for (const Value& part : std::span(padded).subspan(1)) sum = sum + part;
  return sum;
}

std::optional<Value> where_inside(const Value& view) {
  std::optional<Value> inside;
  for (Window window : view.windows) {
    if (!meets_padding(view, window)) continue;
    const Value ones = filled(*view.builder, {view.tensor().shape[window.axis]}, 1);
    const int axis = view.axes[std::exchange(window.axis, 0)];
    const Value here = slide(ones, view.shape, {axis}, {window});
    inside = inside ? *inside * here : here;
  }
  return inside;
}

}  // namespace wafersim::ops

#include "mapping/lower/pieces.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace wafersim {
namespace {

/// A turn has about this many multiply-adds, against which its set-up is small.
constexpr int64_t kProductsPerTurn = 8192;

bool is_in_window(const Primitive& product, int axis) {
  return std::ranges::any_of(product.inputs, [&](const Access& input) {
    return std::ranges::any_of(input.windows, [&](const Window& window) {
      return window.tap == axis || input.axes[window.axis] == axis;
    });
  });
}

}  // namespace

bool Pieces::cuts(const Access& access) const {
  return !axes.empty() &&
         std::ranges::all_of(axes, [&](int axis) { return access.varies_along(axis); });
}

Pieces pieces_of(const Primitive& product, const Layout& work, std::span<const Mover> movers,
                 bool cut_summed_axes, int64_t scratch_bytes, double density) {
  const Shape& space = product.space;
  Pieces pieces{.axes = all_axes(space)};
  std::erase_if(pieces.axes, [&](int axis) {
    return space[axis] == 1 || std::ranges::count(work.splits, axis, &Split::axis) > 0 ||
           is_in_window(product, axis) || product.outputs[0].varies_along(axis) == cut_summed_axes;
  });
  for (const Mover& mover : movers) {
    std::vector<int> fewer = pieces.axes;
    std::erase_if(fewer, [&](int axis) { return !mover.access->varies_along(axis); });
    if (!fewer.empty() || &mover == movers.data()) pieces.axes = std::move(fewer);
  }
  if (pieces.axes.empty()) return pieces;

  int64_t indices = 1;
  for (const int axis : pieces.axes) indices *= space[axis];
  int64_t bytes = 0;
  for (const Mover& mover : movers) bytes += pieces.cuts(*mover.access) ? mover.bytes / indices : 0;
  // A lookup takes as long over a large piece as over a small one.
  const int64_t terms = product.kind == Primitive::Kind::lookup
                            ? 1
                            : element_count(work.block_shape(space)) / indices;
  const auto products = static_cast<int64_t>(std::ceil(static_cast<double>(terms) * density));
  int64_t room = std::max<int64_t>(
      std::min(ceil_div(kProductsPerTurn, products), scratch_bytes / (2 * bytes)), 1);

  for (const int axis : pieces.axes | std::views::reverse) {
    const int64_t count = ceil_div(space[axis], room);
    room = std::max<int64_t>(room / space[axis], 1);
    if (count == 1) continue;
    pieces.splits.insert(pieces.splits.begin(), {axis, Along::turn, ceil_div(space[axis], count),
                                                 pieces.turns, pieces.turns * count});
    pieces.turns *= count;
  }
  return pieces;
}

}  // namespace wafersim

#include "mapping/plan/grain.h"

namespace wafersim {

Layout Grain::layout_of(const Shape& shape, const Spread& spread, bool batched) const {
  Layout layout{.area = area};
  layout.splits.reserve(6);
  // The positions that are left for the next digit, and those after which it starts again.
  int64_t room = area.height;
  int64_t cycle = 0;
  const auto split = [&](int axis, Along along, int64_t extent, int64_t period) {
    if (room == 1) return;
    layout.splits.push_back({axis, along, ceil_div(extent, room / period), period, cycle});
    room = cycle = period;
  };

  const auto split_both = [&](int outer, int inner, Along along) {
    if (outer != Spread::kNone)
      split(outer, along, shape[outer], std::max<int64_t>(room / shape[outer], 1));
    if (inner != Spread::kNone) split(inner, along, shape[inner], 1);
  };

  if (batched) {
    layout.splits.push_back({0, Along::share, samples});
    split(0, Along::y, samples, rows_per_sample());
  }
  split_both(spread.outer_rows(), spread.inner_rows(), Along::y);

  room = area.width;
  cycle = 0;
  split_both(spread.groups, spread.columns, Along::x);
  return layout;
}

}  // namespace wafersim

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

  if (batched) {
    layout.splits.push_back({0, Along::share, samples});
    split(0, Along::y, samples, rows_per_sample());
  }
  if (spread.rows != Spread::kNone) split(spread.rows, Along::y, shape[spread.rows], 1);

  room = area.width;
  cycle = 0;
  if (spread.groups != Spread::kNone) {
    const int64_t groups = shape[spread.groups];
    split(spread.groups, Along::x, groups, std::max<int64_t>(room / groups, 1));
  }
  if (spread.columns != Spread::kNone) split(spread.columns, Along::x, shape[spread.columns], 1);
  return layout;
}

}  // namespace wafersim

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// Stages on a grid, which they wind through band by band from the south edge. So each shares all
/// its rows or all its columns with the next, and every one of those lines carries its own part of
/// a tensor across.
struct Floor {
  int bands = 1;
  int band_height = 1;
  std::vector<int> widths;  ///< Of each column of stages, from the west.

  int stages() const { return bands * static_cast<int>(widths.size()); }
  int column_of(int stage) const;
  Rect area_of(int stage) const;
  Size size() const;
};

/// From a width to the next that is worth a try.
int width_step(int width);

/// Shares out `total` in proportion to the weights, but gives each at least 1.
std::vector<int> in_proportion(std::span<const double> weights, int total);

/// Takes tiles from the columns of stages that can spare them and gives them to the slowest, for as
/// long as that helps. `time_of(column, width)` is infinite where the stages would not fit.
void balance_widths(std::vector<int>& widths, int total,
                    const std::function<double(int, int)>& time_of);

}  // namespace wafersim

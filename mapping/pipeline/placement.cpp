#include "mapping/pipeline/placement.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace wafersim {
namespace {

/// Widths are tried up to so many steps past one that failed: time falls in stairs, where a block
/// gets one feature smaller.
constexpr int kStepsAhead = 16;

int total_of(const std::vector<int>& widths) {
  return std::accumulate(widths.begin(), widths.end(), 0);
}

}  // namespace

int width_step(int width) {
  constexpr int kShare = 32;
  return std::max(width / kShare, 1);
}

int Floor::column_of(int stage) const {
  const int columns = static_cast<int>(widths.size());
  return stage / columns % 2 == 0 ? stage % columns : columns - 1 - stage % columns;
}

Rect Floor::area_of(int stage) const {
  const int column = column_of(stage);
  const int band = stage / static_cast<int>(widths.size());
  return {std::accumulate(widths.begin(), widths.begin() + column, 0),
          (bands - 1 - band) * band_height, widths[column], band_height};
}

Size Floor::size() const { return {total_of(widths), bands * band_height}; }

std::vector<int> in_proportion(std::span<const double> weights, int total) {
  const double spare = total - static_cast<double>(weights.size());
  const double all = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<int> parts;
  double so_far = 0;
  int64_t given = 0;
  for (const double weight : weights) {
    so_far += weight;
    const int64_t due = std::lround(spare * so_far / all);
    parts.push_back(1 + static_cast<int>(due - given));
    given = due;
  }
  return parts;
}

void balance_widths(std::vector<int>& widths, int total,
                    const std::function<double(int, int)>& time_of) {
  const int columns = static_cast<int>(widths.size());
  // The least width from here on with which a column takes less than `limit`.
  const auto least_width = [&](int column, int width, double limit) -> std::optional<int> {
    for (int steps = 0; time_of(column, width) >= limit; width += width_step(width)) {
      if (++steps > kStepsAhead || width + width_step(width) > total) return std::nullopt;
    }
    while (width > 1 && time_of(column, width - width_step(width)) < limit)
      width -= width_step(width);
    return width;
  };
  for (;;) {
    double slowest = 0;
    for (int column = 0; column < columns; ++column)
      slowest = std::max(slowest, time_of(column, widths[column]));
    std::vector<int> better;
    for (int column = 0; column < columns; ++column) {
      const std::optional<int> width = least_width(column, widths[column], slowest * 0.995);
      if (!width) return;
      better.push_back(*width);
    }
    if (total_of(better) > total) return;
    widths = better;
  }
}

}  // namespace wafersim

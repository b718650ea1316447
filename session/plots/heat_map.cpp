#include "session/plots/heat_map.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace wafersim {
namespace {

using Row = HeatMap::Row;

/// Lines of values, with each distinct one stored once.
struct LineClasses {
  std::vector<int> classes;
  std::vector<Row> distinct;

  LineClasses(int count, const std::function<Row(int)>& line_at) {
    std::map<Row, int> known;
    for (int i = 0; i < count; ++i) {
      const auto [entry, is_new] = known.try_emplace(line_at(i), std::ssize(known));
      if (is_new) distinct.push_back(entry->first);
      classes.push_back(entry->second);
    }
  }

  /// The values that the distinct lines have at one place.
  Row across(int place) const {
    Row line;
    for (const Row& each : distinct) line.push_back(each[place]);
    return line;
  }
};

HeatMap classify(int height, const std::function<Row(int)>& row_at) {
  const LineClasses rows(height, row_at);
  const LineClasses columns(int(rows.distinct.front().size()),
                            [&](int x) { return rows.across(x); });
  HeatMap map{.row_classes = rows.classes, .column_classes = columns.classes};
  for (int row = 0; row < std::ssize(rows.distinct); ++row) {
    map.values.push_back(columns.across(row));
  }
  return map;
}

/// With blocks of twice the side.
HeatMap coarsened(const HeatMap& fine) {
  const int block = 2 * fine.block;
  const Size grid{int(fine.column_classes.size()), int(fine.row_classes.size())};
  HeatMap coarse = classify(grid.height, [&](int y) {
    Row row;
    for (int x = 0; x < grid.width; x += block) {
      const Rect square = Rect{x, y - y % block, block, block}.intersection(Rect::of(grid));
      const auto [west, north] = square.first();
      const auto [east, south] = square.last();
      // Each corner lies in one of the four smaller blocks.
      row.insert(row.end(), square.width,
                 std::max({fine.at({west, north}), fine.at({east, north}), fine.at({west, south}),
                           fine.at({east, south})}));
    }
    return row;
  });
  coarse.block = block;
  return coarse;
}

}  // namespace

HeatMap HeatMap::of(int rows, const std::function<Row(int y)>& row_at) {
  HeatMap map = classify(rows, row_at);
  while (map.values.size() * map.values.front().size() > kMostValues) map = coarsened(map);
  return map;
}

std::vector<int> Comb::counts(int places) const {
  // Each repeat is a trapezoid, which bends in four places. Summing the bends twice gives it back.
  std::vector<int> counts(places);
  const auto bend = [&](int place, int by) {
    if (place < places) counts.at(place) += by;
  };
  for (int repeat = 0, at = start; repeat < repeats; ++repeat, at += pitch) {
    bend(at, 1);
    bend(at + length, -1);
    bend(at + copies, -1);
    bend(at + length + copies, 1);
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

void TilePatterns::add(const Comb& x, const Comb& y, double value) {
  if (value != 0 && x.length > 0 && y.length > 0) join(by_y_and_x_[y][x], value);
}

const Row& TilePatterns::row(int y) {
  if (rows_.empty()) make_bands();
  std::vector<int> covers;
  for (const Band& band : bands_) covers.push_back(band.in_row[y]);
  const auto [entry, is_new] = rows_.try_emplace(std::move(covers));
  if (!is_new) return entry->second;

  std::vector<double> totals(grid_.width);
  for (const auto& [in_row, by_column] : bands_) {
    if (in_row[y] == 0) continue;
    for (int x = 0; x < grid_.width; ++x) join(totals[x], by_column[x] * in_row[y]);
  }
  return entry->second = Row(totals.begin(), totals.end());
}

void TilePatterns::join(double& total, double value) const {
  total = join_ == Join::sum ? total + value : std::max(total, value);
}

void TilePatterns::make_bands() {
  for (const auto& [y, by_x] : by_y_and_x_) {
    Band band{y.counts(grid_.height), std::vector<double>(grid_.width)};
    for (const auto& [x, value] : by_x) {
      const std::vector<int> counts = x.counts(grid_.width);
      for (int place = 0; place < grid_.width; ++place) {
        join(band.by_column[place], value * counts[place]);
      }
    }
    bands_.push_back(std::move(band));
  }
}

}  // namespace wafersim

#pragma once

#include <compare>
#include <functional>
#include <map>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// A number for each tile of a grid. Rows that are alike form a class, and so do columns, so its
/// size does not grow with the wafer.
struct HeatMap {
  using Row = std::vector<float>;

  static constexpr size_t kMostValues = 40'000;

  /// If the classes are too many, each square of `block` tiles a side gets the largest value in it.
  int block = 1;
  std::vector<int> row_classes;     ///< For each y.
  std::vector<int> column_classes;  ///< For each x.
  std::vector<Row> values;          ///< By the class of the row, then by that of the column.

  static HeatMap of(int rows, const std::function<Row(int y)>& row_at);

  float at(Point tile) const { return values[row_classes[tile.y]][column_classes[tile.x]]; }
};

/// Places along one axis: a run of `length` from `start`, which is laid down `copies` times, each
/// one place further; and all that `repeats` times, each `pitch` places further.
struct Comb {
  int start = 0;
  int length = 1;
  int copies = 1;
  int repeats = 1;
  int pitch = 1;

  auto operator<=>(const Comb&) const = default;
  /// How often it covers each of so many places.
  std::vector<int> counts(int places) const;
};

/// Gathers values on patterns of tiles, each a comb along x by a comb along y, without visiting
/// the tiles.
class TilePatterns {
 public:
  enum class Join : uint8_t { sum, largest };

  TilePatterns(Size grid, Join join) : grid_(grid), join_(join) {}

  void add(const Comb& x, const Comb& y, double value);
  /// No pattern may be added after this.
  const HeatMap::Row& row(int y);

 private:
  /// All the patterns that have one comb along y.
  struct Band {
    std::vector<int> in_row;
    std::vector<double> by_column;
  };

  void join(double& total, double value) const;
  void make_bands();

  Size grid_;
  Join join_;
  std::map<Comb, std::map<Comb, double>> by_y_and_x_;
  std::vector<Band> bands_;
  std::map<std::vector<int>, HeatMap::Row> rows_;  ///< By how often each band covers them.
};

}  // namespace wafersim

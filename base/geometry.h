#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace wafersim {

/// A tile's place: x grows to the east and y to the south.
struct Point {
  int x = 0;
  int y = 0;

  auto operator<=>(const Point&) const = default;
  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
};

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
  int64_t area() const { return int64_t{width} * height; }
  /// Counts tiles row by row.
  int64_t number_of(Point tile) const { return int64_t{tile.y} * width + tile.x; }
};

/// A rectangle of tiles.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  static Rect at(Point tile) { return {tile.x, tile.y, 1, 1}; }
  static Rect of(Size grid) { return {0, 0, grid.width, grid.height}; }

  /// The smallest rectangle that holds both tiles.
  static Rect between(Point a, Point b) {
    const auto [west, east] = std::minmax(a.x, b.x);
    const auto [north, south] = std::minmax(a.y, b.y);
    return {west, north, east - west + 1, south - north + 1};
  }

  auto operator<=>(const Rect&) const = default;
  bool empty() const { return width <= 0 || height <= 0; }
  int64_t area() const { return empty() ? 0 : int64_t{width} * height; }
  Point first() const { return {x, y}; }
  Point last() const { return {x + width - 1, y + height - 1}; }
  Rect shifted(Point by) const { return {x + by.x, y + by.y, width, height}; }

  bool contains(Point tile) const {
    return tile.x >= x && tile.x < x + width && tile.y >= y && tile.y < y + height;
  }
  bool contains(const Rect& other) const {
    return contains(other.first()) && contains(other.last());
  }

  Rect intersection(const Rect& other) const {
    const int west = std::max(x, other.x);
    const int north = std::max(y, other.y);
    return {west, north, std::min(x + width, other.x + other.width) - west,
            std::min(y + height, other.y + other.height) - north};
  }
  bool overlaps(const Rect& other) const { return !intersection(other).empty(); }

  /// The smallest rectangle that holds both.
  Rect hull(const Rect& other) const {
    if (empty()) return other;
    return between({std::min(x, other.x), std::min(y, other.y)},
                   {std::max(last().x, other.last().x), std::max(last().y, other.last().y)});
  }

  template <typename Visit>
  void for_each_tile(Visit visit) const {
    for (int row = y; row < y + height; ++row) {
      for (int column = x; column < x + width; ++column) visit(Point{column, row});
    }
  }
};

}  // namespace wafersim

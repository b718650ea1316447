#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace wafersim {

/// The most axes that a tensor or an operation may have.
inline constexpr int kMaxAxes = 8;

using Shape = std::vector<int64_t>;

/// One number for each axis: an index, extents or strides.
using PerAxis = std::array<int64_t, kMaxAxes>;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t unit) { return ceil_div(a, unit) * unit; }

inline int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

/// The axes 0, 1, ... of a space: how a tensor of the same shape is accessed.
inline std::vector<int> all_axes(const Shape& space) {
  std::vector<int> axes(space.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// A block of an index space.
struct Box {
  int rank = 0;
  PerAxis origin{};
  PerAxis extent{};

  static Box whole(const Shape& shape) {
    Box box{.rank = static_cast<int>(shape.size())};
    for (int axis = 0; axis < box.rank; ++axis) box.extent[axis] = shape[axis];
    return box;
  }

  int64_t size() const {
    return std::accumulate(extent.begin(), extent.begin() + rank, int64_t{1}, std::multiplies<>());
  }

  bool contains(const PerAxis& index) const {
    for (int axis = 0; axis < rank; ++axis) {
      if (index[axis] < origin[axis] || index[axis] >= origin[axis] + extent[axis]) return false;
    }
    return true;
  }

  /// Keeps only the `count` indices from `first` on along an axis.
  void clip(int axis, int64_t first, int64_t count) {
    const int64_t end = std::min(origin[axis] + extent[axis], first + count);
    origin[axis] = std::max(origin[axis], first);
    extent[axis] = std::max<int64_t>(end - origin[axis], 0);
  }

  /// How many indices come before this one in row-major order.
  int64_t place_of(const PerAxis& index) const {
    int64_t place = 0;
    for (int axis = 0; axis < rank; ++axis)
      place = place * extent[axis] + index[axis] - origin[axis];
    return place;
  }

  /// Moves `index` on in row-major order. After the last it returns false, back at the origin.
  bool advance(PerAxis& index) const {
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (++index[axis] < origin[axis] + extent[axis]) return true;
      index[axis] = origin[axis];
    }
    return false;
  }

  /// In row-major order.
  template <typename Visit>
  void for_each_index(Visit visit) const {
    if (size() == 0) return;
    PerAxis index = origin;
    do {
      visit(index);
    } while (advance(index));
  }
};

}  // namespace wafersim

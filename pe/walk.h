#pragma once

#include <algorithm>
#include <cstdint>

#include "base/shape.h"

namespace wafersim {

/// How far an index lies from index 0.
inline int64_t offset_of(const PerAxis& index, const PerAxis& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

/// The strides of a tensor that is stored whole.
inline PerAxis row_major_strides(const Shape& shape) {
  PerAxis strides{};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

/// Goes through a box of strided elements in row-major order, in evenly spaced runs that are as
/// long as the strides allow. Offsets count from the box's origin.
class Walk {
 public:
  Walk() = default;
  Walk(const Box& box, const PerAxis& strides) { restart(box, strides); }

  /// Cheaper than assigning a new walk, which would copy the unused axes too.
  void restart(const Box& box, const PerAxis& strides) {
    int rank = 0;
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      if (box.extent[axis] == 1) continue;
      if (rank > 0 && strides[axis] == axes_[rank - 1].extent * axes_[rank - 1].stride) {
        axes_[rank - 1].extent *= box.extent[axis];
      } else {
        axes_[rank++] = {box.extent[axis], strides[axis], 0};
      }
    }
    if (rank == 0) axes_[rank++] = {1, 0, 0};
    rank_ = rank;
    offset_ = 0;
  }

  /// The spacing within a run.
  int64_t stride() const { return axes_[0].stride; }
  int64_t run_length() const { return axes_[0].extent; }
  /// Whether the whole box is one element.
  bool repeats() const { return rank_ == 1 && stride() == 0; }
  /// After how many elements the same ones come again: all of them, unless the box repeats.
  int64_t period() const {
    int64_t elements = 1;
    for (int index = 0; index < rank_; ++index) {
      if (index + 1 < rank_ || axes_[index].stride != 0) elements *= axes_[index].extent;
    }
    return elements;
  }
  /// What is left of the present run.
  int64_t rest_of_run() const { return axes_[0].extent - axes_[0].place; }

  /// Calls `visit(offset, length)` on the runs of the next `count` elements.
  template <typename Visit>
  void take(int64_t count, Visit visit) {
    const int64_t whole = run_length();
    while (count > 0) {
      if (rank_ == 1 || axes_[0].place > 0 || count < whole) {
        const int64_t length = std::min(count, rest_of_run());
        visit(offset_, length);
        advance(0, length);
        count -= length;
        continue;
      }
      // Whole runs, which may be very short, follow each other with no carry to look for.
      const Axis outer = axes_[1];
      int64_t runs = 0;
      for (int64_t at = offset_; runs < outer.extent - outer.place && count >= whole;
           ++runs, at += outer.stride, count -= whole) {
        visit(at, whole);
      }
      advance(1, runs);
    }
  }

 private:
  struct Axis {
    int64_t extent;
    int64_t stride;
    int64_t place;
  };

  void advance(int index, int64_t places) {
    for (; index < rank_; ++index, places = 1) {
      Axis& axis = axes_[index];
      axis.place += places;
      offset_ += places * axis.stride;
      if (axis.place < axis.extent) return;
      axis.place = 0;
      offset_ -= axis.extent * axis.stride;
    }
  }

  std::array<Axis, kMaxAxes> axes_;  ///< The fastest first.
  int rank_ = 0;
  int64_t offset_ = 0;
};

/// Takes the next `count` elements of two walks, and calls `visit(offset_a, offset_b, length)` on
/// the runs that they have in common.
template <typename Visit>
void take_together(Walk& a, Walk& b, int64_t count, Visit visit) {
  a.take(count, [&](int64_t offset_a, int64_t length_a) {
    b.take(length_a, [&](int64_t offset_b, int64_t length) {
      visit(offset_a, offset_b, length);
      offset_a += length * a.stride();
    });
  });
}

}  // namespace wafersim

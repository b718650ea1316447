#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/shape.h"

namespace wafersim::operators {

/// A part of an axis that is one run through memory, or the batch.
struct Factor {
  int64_t extent = 1;
  int64_t stride = 0;  ///< Within a sample. At 0 the element repeats.
  bool is_batch = false;

  bool operator==(const Factor&) const = default;
  bool repeats() const { return stride == 0 && !is_batch; }
};

/// Where the batch lies in a shape: an axis of `outer` × batch × the rest.
struct BatchPlace {
  int axis = 0;
  int64_t outer = 1;

  bool operator==(const BatchPlace&) const = default;
};

/// How the axes that a graph sees lie in memory. An axis may be made of several runs, so
/// transposing, expanding and most reshaping only change the view, and the batch is never lost from
/// sight.
struct View {
  std::vector<std::vector<Factor>> axes;  ///< The outermost factor first, and none of extent 1.
  int64_t offset = 0;

  bool operator==(const View&) const = default;

  static View row_major(const Shape& shape);

  Shape shape() const;
  /// Those of all axes, with neighbours joined that are one run.
  std::vector<Factor> runs() const;
  bool repeats_along(int axis) const;
  std::optional<BatchPlace> batch_place() const;

  /// Axis `i` of the result is `order[i]`, or of one element if that is negative. Any that is left
  /// out must have one element, or repeat.
  View transposed(const std::vector<int>& order) const;
  /// Nothing if the elements would have to move.
  std::optional<View> reshaped(const Shape& shape) const;

  /// In memory, of the element that has this number in row-major order.
  int64_t place_of(int64_t number) const;
  /// In row-major order.
  void for_each_place(const std::function<void(int64_t)>& visit) const;
};

/// Refuses a shape that is negative or absurd.
void check_shape(const Shape& shape);

}  // namespace wafersim::operators

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/hdf5.h"
#include "base/shape.h"
#include "session/comparison/last_place.h"

namespace wafersim {

/// The most values in one place along a tensor's first axis, since those are read together.
inline constexpr int64_t kMostValuesInRow = int64_t{1} << 25;

/// A dataset of numbers.
struct DatasetRef {
  Hdf5Reader file;
  std::string path;
};

/// How far apart two tensors of one shape are. Errors are over the places where both are finite.
struct TensorGap {
  struct Side {
    int64_t nans = 0;
    int64_t infinities = 0;
  };

  /// The two values at a place in row-major order.
  struct Place {
    int64_t index = 0;
    double base = 0;
    double next = 0;
  };

  std::string name;
  Shape shape;
  std::optional<LastPlace> unit;  ///< None for integers.
  Side base;
  Side next;
  int64_t differing = 0;
  int64_t not_finite = 0;  ///< Of those that differ: one or both are.
  Place worst;             ///< The first of these, or else that of the largest absolute error.
  double max_absolute = 0;
  double max_pointwise = 0;  ///< Of each error over its own value of BASE.
  double max_units = 0;
  double largest = 0;  ///< In BASE, by size.
  double sum_of_squares = 0;

  /// The largest error over the largest value, which a value near zero does not blow up.
  double relative() const;
  double rms() const;
  void add(const Place& place);
};

/// Without a `unit`, it is that of the coarser of the two stored types.
TensorGap compare_tensors(const DatasetRef& base, const DatasetRef& next,
                          const std::optional<LastPlace>& unit);

}  // namespace wafersim

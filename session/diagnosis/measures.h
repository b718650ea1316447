#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace wafersim {

/// How far some values are from their reference. Magnitudes are those of the finite ones.
struct Deviation {
  int64_t count = 0;
  int64_t not_finite = 0;
  int64_t reference_not_finite = 0;
  int64_t only_one_finite = 0;
  double largest = 0;
  double reference_largest = 0;
  double largest_difference = 0;
  double squared_difference = 0;
  double squared_reference = 0;

  static Deviation of(std::span<const float> values, std::span<const float> reference);

  Deviation& operator+=(const Deviation& other);
  /// The norm of the difference over that of the reference. Infinite if finiteness differs.
  double relative() const;
  /// The larger of that and the same in the maximum norm, which one bad row in many cannot escape.
  double worst() const;
};

/// How many values lie in each binade.
struct ExponentHistogram {
  /// float32's subnormals count as this exponent.
  static constexpr int kLowest = -127;

  std::array<int64_t, 255> binades{};  ///< From 2^kLowest up.
  int64_t zeros = 0;
  int64_t not_finite = 0;

  void add(std::span<const float> values);
};

}  // namespace wafersim

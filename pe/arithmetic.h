#pragma once

#include <cstdint>
#include <span>

#include "base/shape.h"
#include "pe/expression.h"

namespace wafersim {

/// With a stream number and an element's place, all that a random draw depends on.
struct RandomKey {
  uint64_t seed = 0;
  int64_t step = 0;
};

/// What went wrong in results.
struct NumericCounts {
  int64_t overflows = 0;   ///< Became infinite from finite values.
  int64_t underflows = 0;  ///< Were not zero, but rounded to zero.
  int64_t nans = 0;        ///< Became NaN from values that were not.

  bool operator==(const NumericCounts&) const = default;
  NumericCounts& operator+=(const NumericCounts& other) {
    overflows += other.overflows;
    underflows += other.underflows;
    nans += other.nans;
    return *this;
  }
};

/// Values over a box. `data` is the element at the box's origin, and a stride of 0 repeats.
template <typename T>
struct Strided {
  T* data = nullptr;
  PerAxis strides{};
};

/// Computes an expression over `box`, a part of the index space `space`. An output may be the same
/// memory as an input. No result depends on the box or on the host's instruction set.
NumericCounts evaluate(const Expression& expression, const Shape& space, const Box& box,
                       std::span<const Strided<const float>> inputs,
                       std::span<const Strided<float>> outputs, RandomKey key);

/// What rounding some values met.
struct RoundingReport {
  NumericCounts counts;
  bool all_finite = true;  ///< Afterwards, whether or not they were before.

  RoundingReport& operator+=(const RoundingReport& other) {
    counts += other.counts;
    all_finite &= other.all_finite;
    return *this;
  }
};

/// Applies round_to to each value.
RoundingReport round_in_place(Format format, std::span<float> values);

/// Where a reduction starts: +0 or minus infinity.
float identity_of(Combine how);
/// One step of a reduction, in float32.
float combine(Combine how, float total, float value);

/// One step of a sum of products, in float32. The product is rounded before it is added.
inline float multiply_add(float total, float a, float b) { return total + a * b; }
/// The same, for a datapath that keeps its running sum in `format`.
inline float multiply_add(Format format, float total, float a, float b) {
  return round_to(format, multiply_add(total, a, b));
}
/// What a block of a sum hands on. A running sum that underflowed may be -0, and that becomes +0.
inline float block_result(float sum) { return sum + 0.0f; }

}  // namespace wafersim

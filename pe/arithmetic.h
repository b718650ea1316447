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
  int64_t overflows = 0;   ///< Came from finite values, but were too large for their format.
  int64_t underflows = 0;  ///< Were not zero, but rounded to zero.
  int64_t nans = 0;        ///< Became NaN from values that were not.
  // Faults that a format hid. They are among those above, unless they were inherited.
  int64_t saturations = 0;  ///< Were cut down to the largest value.
  int64_t zeroed_nans = 0;  ///< Were NaN, and became 0.

  bool operator==(const NumericCounts&) const = default;
  NumericCounts& operator+=(const NumericCounts& other) {
    overflows += other.overflows;
    underflows += other.underflows;
    nans += other.nans;
    saturations += other.saturations;
    zeroed_nans += other.zeroed_nans;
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

/// Chooses the noise of stochastic rounding. An element's depends on this and on its place in its
/// tensor, modulo 2^32.
struct Dither {
  RandomKey key;
  int number = 0;  ///< A Tensor's `dither`; 0 rounds to the nearest.
};

/// Gives one of the two neighbours in the format, the nearer the likelier, which is right on
/// average.
float round_to(Format format, float value, Dither dither, int64_t place);
/// The same, for the elements of a tensor from the place `first` on.
RoundingReport round_in_place(Format format, std::span<float> values, Dither dither, int64_t first);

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

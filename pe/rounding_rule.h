#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "pe/format.h"

namespace wafersim {

/// 2 to a power, as a float32 that may be subnormal.
constexpr float power_of_two(int exponent) {
  return std::bit_cast<float>(exponent >= kFloat32.min_exponent()
                                  ? uint32_t(exponent + kFloat32.bias) << kFloat32.fraction_bits
                                  : uint32_t{1} << (exponent - kFloat32.unit_exponent()));
}

/// How a float32 magnitude is rounded to a format, in the terms that scalar and vector code share.
///
/// A normal number is rounded as an integer: add just under half a unit, and one more if the last
/// kept bit is odd, then clear the dropped bits. A carry moves into the exponent, as it should.
/// A subnormal is rounded by the host's adder, on top of a number whose last bit is the format's.
/// On top of a far larger one, it is flushed.
struct RoundingRule {
  constexpr explicit RoundingRule(Format format)
      : dropped_bits(kFloat32.fraction_bits - format.fraction_bits),
        kept_mask(~uint32_t{0} << dropped_bits),
        under_half(~kept_mask >> 1),
        tie_breaker(dropped_bits > 0 ? 1 : 0),
        smallest_normal(power_of_two(format.min_exponent())),
        subnormal_carrier(power_of_two(format.flushes_subnormals
                                           ? kFloat32.max_exponent()
                                           : format.min_exponent() + dropped_bits)),
        // Without infinities the largest value is even, so a tie goes to it.
        last_finite(std::bit_cast<float>(std::bit_cast<uint32_t>(format.largest()) + under_half +
                                         (format.has_infinity ? 0 : tie_breaker))),
        too_large(format.saturates      ? format.largest()
                  : format.has_infinity ? std::numeric_limits<float>::infinity()
                                        : std::numeric_limits<float>::quiet_NaN()) {}

  int dropped_bits;
  uint32_t kept_mask;
  uint32_t under_half;
  uint32_t tie_breaker;  ///< Masks the last kept bit; 0 if nothing is dropped.
  float smallest_normal;
  float subnormal_carrier;
  float last_finite;  ///< The largest float32 that does not overflow.
  float too_large;    ///< What the others become.
};

}  // namespace wafersim

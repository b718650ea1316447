#include "pe/format.h"

#include <bit>
#include <cmath>
#include <limits>

#include "pe/rounding_rule.h"

namespace wafersim {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

uint32_t infinity_bits(Format format) {
  return ((uint32_t{1} << format.exponent_bits) - 1) << format.fraction_bits;
}

uint32_t nan_bits(Format format) {
  const uint32_t quiet = uint32_t{1} << (format.fraction_bits - 1);
  return infinity_bits(format) | (format.has_infinity ? quiet : 2 * quiet - 1);
}

uint32_t sign_bit(Format format) { return uint32_t{1} << (format.bits() - 1); }

/// What float32's bias adds to the bits of a normal number, beyond the format's own.
uint32_t extra_bias(Format format) {
  return static_cast<uint32_t>(kFloat32.bias - format.bias) << kFloat32.fraction_bits;
}

float round_magnitude(const RoundingRule& rule, float magnitude) {
  if (magnitude > rule.last_finite) return rule.too_large;
  if (magnitude < rule.smallest_normal) {
    return (magnitude + rule.subnormal_carrier) - rule.subnormal_carrier;
  }
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  const uint32_t odd = (bits >> rule.dropped_bits) & rule.tie_breaker;
  return std::bit_cast<float>((bits + rule.under_half + odd) & rule.kept_mask);
}

uint32_t encode_magnitude(Format format, float rounded) {
  const RoundingRule rule(format);
  if (rounded == kInfinity) return infinity_bits(format);
  if (rounded < rule.smallest_normal) {
    return static_cast<uint32_t>(rounded / power_of_two(format.unit_exponent()));
  }
  return (std::bit_cast<uint32_t>(rounded) - extra_bias(format)) >> rule.dropped_bits;
}

float decode_magnitude(Format format, uint32_t bits) {
  if (format.has_infinity ? bits > infinity_bits(format) : bits == nan_bits(format)) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  if (format.has_infinity && bits == infinity_bits(format)) return kInfinity;
  if (bits >> format.fraction_bits == 0) {
    return static_cast<float>(bits) * power_of_two(format.unit_exponent());
  }
  return std::bit_cast<float>((bits << RoundingRule(format).dropped_bits) + extra_bias(format));
}

}  // namespace

bool products_are_exact(Format a, Format b) {
  return (a.fraction_bits + 1) + (b.fraction_bits + 1) <= kFloat32.fraction_bits + 1 &&
         a.max_exponent() + b.max_exponent() < kFloat32.max_exponent() &&
         a.unit_exponent() + b.unit_exponent() >= kFloat32.unit_exponent();
}

float round_to(Format format, float value) {
  if (!std::isnan(value)) {
    value = std::copysign(round_magnitude(RoundingRule(format), std::abs(value)), value);
  }
  return format.zeroes_nans && std::isnan(value) ? 0 : value;
}

uint32_t encode(Format format, float value) {
  if (format == kFloat32 && !std::isnan(value)) return std::bit_cast<uint32_t>(value);
  const float rounded = round_to(format, value);
  if (std::isnan(rounded)) return nan_bits(format);
  return (std::signbit(rounded) ? sign_bit(format) : 0) |
         encode_magnitude(format, std::abs(rounded));
}

float decode(Format format, uint32_t bits) {
  if (const auto value = std::bit_cast<float>(bits); format == kFloat32 && !std::isnan(value))
    return value;
  const float magnitude = decode_magnitude(format, bits & (sign_bit(format) - 1));
  return (bits & sign_bit(format)) != 0 ? -magnitude : magnitude;
}

}  // namespace wafersim

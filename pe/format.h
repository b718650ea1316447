#pragma once

#include <cstdint>
#include <string_view>

namespace wafersim {

/// A binary floating-point format with a sign bit, subnormals, and IEEE's infinities and NaNs in
/// its top exponent. Every value of every format is a float, and is held as one outside SRAM.
struct Format {
  int exponent_bits = 8;
  int fraction_bits = 23;
  int bias = 127;

  bool operator==(const Format&) const = default;
  constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr int bytes() const { return (bits() + 7) / 8; }
  /// The exponents of the smallest and the largest normal numbers.
  constexpr int min_exponent() const { return 1 - bias; }
  constexpr int max_exponent() const { return (1 << exponent_bits) - 2 - bias; }
  /// The exponent of the smallest subnormal, of which every value is a multiple.
  constexpr int unit_exponent() const { return min_exponent() - fraction_bits; }

  /// Whether every value of `other` is one of this format.
  constexpr bool holds(Format other) const {
    return fraction_bits >= other.fraction_bits && max_exponent() >= other.max_exponent() &&
           unit_exponent() <= other.unit_exponent();
  }
};

inline constexpr Format kFloat32{8, 23, 127};
inline constexpr Format kFloat16{5, 10, 15};
inline constexpr Format kBFloat16{8, 7, 127};
inline constexpr Format kCbFloat16{6, 9, 42};

std::string_view name_of(Format format);

/// Whether float32 holds the product of any two values of these formats.
bool products_are_exact(Format a, Format b);

/// The nearest value of the format, ties to even.
float round_to(Format format, float value);
/// The bits of the nearest value. Every NaN gets the same bits.
uint32_t encode(Format format, float value);
float decode(Format format, uint32_t bits);

}  // namespace wafersim

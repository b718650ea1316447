#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace wafersim {

/// A binary floating-point format with a sign bit, and what becomes of results that it cannot hold.
/// Every value of every format is a float, and is held as one outside SRAM.
struct Format {
  int exponent_bits = 8;
  int fraction_bits = 23;
  int bias = 127;
  /// The top exponent is kept for infinities and NaNs, as in IEEE 754. Otherwise it holds numbers,
  /// only all ones is NaN, and that stands in for infinity.
  bool has_infinity = true;
  bool flushes_subnormals = false;  ///< What is below the smallest normal number becomes 0.
  bool saturates = false;           ///< What is too large, even infinity, becomes the largest.
  bool zeroes_nans = false;         ///< NaN becomes +0.

  bool operator==(const Format&) const = default;
  constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  /// In memory: 1, 2 or 4.
  constexpr int bytes() const { return static_cast<int>(std::bit_ceil((bits() + 7U) / 8)); }
  /// The exponents of the smallest and the largest normal numbers.
  constexpr int min_exponent() const { return 1 - bias; }
  constexpr int max_exponent() const {
    return (1 << exponent_bits) - (has_infinity ? 2 : 1) - bias;
  }
  /// The exponent of the smallest subnormal, of which every value is a multiple.
  constexpr int unit_exponent() const { return min_exponent() - fraction_bits; }
  /// The exponent of the smallest positive result.
  constexpr int least_exponent() const {
    return flushes_subnormals ? min_exponent() : unit_exponent();
  }

  /// The largest finite value.
  constexpr float largest() const {
    const uint32_t next_power = static_cast<uint32_t>(max_exponent() + 128) << 23;
    return std::bit_cast<float>(next_power - ((has_infinity ? 1U : 2U) << (23 - fraction_bits)));
  }
  /// Whether a result may be finite although it went wrong.
  constexpr bool hides_faults() const { return saturates || zeroes_nans; }

  /// Whether rounding to this format changes no result in `other`.
  constexpr bool holds(Format other) const {
    const auto keeps_infinity = [](Format of) { return of.has_infinity && !of.saturates; };
    return fraction_bits >= other.fraction_bits && largest() >= other.largest() &&
           unit_exponent() <= other.unit_exponent() && least_exponent() <= other.least_exponent() &&
           (keeps_infinity(*this) || !keeps_infinity(other)) && (!zeroes_nans || other.zeroes_nans);
  }

  /// The same encoding, with IEEE 754's treatment of what it cannot hold.
  constexpr Format encoding() const { return {exponent_bits, fraction_bits, bias, has_infinity}; }
};

inline constexpr Format kFloat32{8, 23, 127};
inline constexpr Format kFloat16{5, 10, 15};
inline constexpr Format kBFloat16{8, 7, 127};
inline constexpr Format kCbFloat16{6, 9, 42};
inline constexpr Format kFloat8E4M3{4, 3, 7, /*has_infinity=*/false};
inline constexpr Format kFloat8E5M2{5, 2, 15};

struct StandardFormat {
  std::string_view name;
  Format format;
};

/// Those that need no definition.
inline constexpr std::array<StandardFormat, 6> kStandardFormats{{{"float32", kFloat32},
                                                                 {"float16", kFloat16},
                                                                 {"bfloat16", kBFloat16},
                                                                 {"cbfloat16", kCbFloat16},
                                                                 {"float8_e4m3", kFloat8E4M3},
                                                                 {"float8_e5m2", kFloat8E5M2}}};

/// The standard name of its encoding, or else one such as `e3m4b3`: exponent, fraction and bias.
/// NumericsSpec::name_of knows a chip's own names too.
std::string name_of(Format format);

}  // namespace wafersim

// The datapath's functions on one vector. They use only operations that IEEE 754 defines to the
// last bit, so every target gives the same results. Highway includes this once for each target.
#if defined(WAFERSIM_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WAFERSIM_FUNCTIONS_INL_H
#undef WAFERSIM_FUNCTIONS_INL_H
#else
#define WAFERSIM_FUNCTIONS_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <numbers>

// A loop over an array of vectors must be unrolled, or they would not stay in registers.
#define WAFERSIM_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
using Floats = hn::Vec<Tag<float>>;
using Words = hn::Vec<Tag<uint32_t>>;
using Integers = hn::Vec<Tag<int32_t>>;
using Mask = hn::Mask<Tag<float>>;

inline constexpr Tag<float> kFloats;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
inline constexpr float kLn2High = 355.0f / 512;
inline constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Words all_words(uint32_t value) { return hn::Set(Tag<uint32_t>(), value); }
HWY_INLINE Words bits_of(Floats x) { return hn::BitCast(Tag<uint32_t>(), x); }
HWY_INLINE Floats from_bits(Words bits) { return hn::BitCast(kFloats, bits); }

HWY_INLINE Mask is_number(Floats x) { return x == x; }
HWY_INLINE Mask is_finite(Floats x) { return hn::Abs(x) < all(kInfinity); }
HWY_INLINE Floats truth(Mask holds) { return hn::IfThenElseZero(holds, all(1)); }

/// Targets differ in what Min and Max make of NaN, so whatever uses them ends with this.
HWY_INLINE Floats keeping_nan(Floats x, Floats result) {
  return hn::IfThenElse(is_number(x), result, x);
}

/// IEEE 754's maximum and minimum. Equal numbers can differ only in the sign of zero.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return keeping_nan(a, hn::IfThenElse(a == b, hn::And(a, b), hn::IfThenElse(a > b, a, b)));
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return keeping_nan(a, hn::IfThenElse(a == b, hn::Or(a, b), hn::IfThenElse(a < b, a, b)));
}

/// Horner's rule, with the constant term first.
template <typename... Higher>
HWY_INLINE Floats polynomial(Floats x, double lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return all(static_cast<float>(lowest));
  } else {
    return all(static_cast<float>(lowest)) + x * polynomial(x, higher...);
  }
}

/// e^x as 2^exponent * (1 + fraction).
struct SplitExponential {
  Integers exponent;
  Floats fraction;
};

HWY_INLINE SplitExponential split_exponential(Floats x) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  const Floats carrier = all(0x1.8p23f);
  // Beyond these limits e^x is 0 or infinite.
  const Floats clamped = hn::Min(hn::Max(x, all(-104)), all(89));
  const Floats carried = clamped * all(std::numbers::log2e_v<float>) + carrier;
  const Floats exponent = carried - carrier;
  const Floats r = (clamped - exponent * all(kLn2High)) - exponent * all(kLn2Low);
  // Taylor's series, for |r| <= ln 2 / 2.
  const Floats tail = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
  return {hn::BitCast(Tag<int32_t>(), bits_of(carried) - bits_of(carrier)), r + r * r * tail};
}

HWY_INLINE Floats two_to_the(Integers exponent) {
  return from_bits(hn::ShiftLeft<23>(hn::BitCast(Tag<uint32_t>(), exponent) + all_words(127)));
}

/// x * 2^exponent, in two steps because that power need not be a normal number.
HWY_INLINE Floats scaled(Floats x, Integers exponent) {
  const Integers half = hn::ShiftRight<1>(exponent);
  return x * two_to_the(half) * two_to_the(exponent - half);
}

HWY_INLINE Floats exp(Floats x) {
  const SplitExponential split = split_exponential(x);
  return keeping_nan(x, scaled(all(1) + split.fraction, split.exponent));
}

HWY_INLINE Floats expm1(Floats x) {
  // Below -20 the result is -1.
  const SplitExponential split = split_exponential(hn::Max(x, all(-20)));
  // 2^n (1 + f) - 1 = 2^n (f + (1 - 2^-n)), which does not cancel near 0.
  const Floats rest = all(1) - scaled(all(1), hn::Neg(split.exponent));
  return keeping_nan(x, hn::CopySign(scaled(split.fraction + rest, split.exponent), x));
}

HWY_INLINE Floats log(Floats x) {
  const Mask subnormal = x < all(std::numeric_limits<float>::min());
  const Words bits = bits_of(hn::IfThenElse(subnormal, x * all(0x1p23f), x));
  // x = 2^exponent * (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Words lowest = bits_of(all(std::numbers::sqrt2_v<float> / 2));
  const Words above = bits - lowest;
  const Floats exponent =
      hn::ConvertTo(kFloats, hn::ShiftRight<23>(hn::BitCast(Tag<int32_t>(), above))) -
      hn::IfThenElseZero(subnormal, all(23));
  const Floats f = from_bits(hn::And(above, all_words(0x7fffff)) + lowest) - all(1);
  // ln(1 + f) = 2 atanh s, by Taylor's series. Its first term 2s is f - sf, and f is exact.
  const Floats s = f / (all(2) + f);
  const Floats tail = s * s * polynomial(s * s, 2. / 3, 2. / 5, 2. / 7, 2. / 9);
  const Floats result = exponent * all(kLn2High) + (f - (s * (f - tail) - exponent * all(kLn2Low)));

  const Floats not_positive = hn::IfThenElse(x == all(0), all(-kInfinity), all(kNaN));
  return hn::IfThenElse(x > all(0), hn::IfThenElse(is_finite(x), result, x), not_positive);
}

HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = all(1) + x;
  const Floats rough = log(sum);
  // What the sum lost, times the logarithm's slope.
  const Floats correction = (x - (sum - all(1))) / sum;
  return hn::CopySign(rough + hn::IfThenElseZero(is_finite(rough), correction), x);
}

HWY_INLINE Floats tanh(Floats x) {
  // From 10 on the result is 1.
  const Floats grown = expm1(all(2) * hn::Min(hn::Abs(x), all(10)));
  return keeping_nan(x, hn::CopySign(grown / (grown + all(2)), x));
}

HWY_INLINE Floats erf(Floats x) {
  // From 4 on the result is 1.
  const Floats size = hn::Min(hn::Abs(x), all(4));
  // Below 1, Taylor's series: the terms are (2 / sqrt pi) (-1)^n x^(2n+1) / (n! (2n+1)).
  const double k = 2 * std::numbers::inv_sqrtpi;
  const Floats near =
      size + size * polynomial(size * size, k - 1, -k / 3, k / 10, -k / 42, k / 216, -k / 1320,
                               k / 9360, -k / 75600, k / 685440, -k / 6894720, k / 76204800);
  // From 1 to 4, a least-squares fit to ln erfc at Chebyshev points, weighted by erfc + 1e-6.
  const Floats far =
      all(1) - exp(polynomial(size - all(1), -1.84960556, -2.63896632, -0.843126774, -0.0414619632,
                              0.00981661491, -0.00176506035, 0.000167899358));
  return keeping_nan(x, hn::CopySign(hn::IfThenElse(size < all(1), near, far), x));
}

}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

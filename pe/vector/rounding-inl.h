// round_to on one vector. Highway includes this once for each target.
#if defined(WAFERSIM_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WAFERSIM_ROUNDING_INL_H
#undef WAFERSIM_ROUNDING_INL_H
#else
#define WAFERSIM_ROUNDING_INL_H
#endif

#include "pe/rounding_rule.h"
#include "pe/vector/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {

struct NoRounding {
  HWY_INLINE Floats operator()(Floats x) const { return x; }
};

struct RoundingByRule {
  RoundingRule rule;

  HWY_INLINE Floats operator()(Floats x) const {
    const Floats magnitude = hn::Abs(x);
    const Words bits = bits_of(magnitude);
    const Words odd =
        hn::And(hn::ShiftRightSame(bits, rule.dropped_bits), all_words(rule.tie_breaker));
    const Words normal =
        hn::And(bits + all_words(rule.under_half) + odd, all_words(rule.kept_mask));
    // NaN goes the way of the subnormals, which keeps it.
    const Floats carrier = all(rule.subnormal_carrier);
    const Floats rounded = hn::IfThenElse(magnitude >= all(rule.smallest_normal), from_bits(normal),
                                          (magnitude + carrier) - carrier);
    return hn::CopySignToAbs(
        hn::IfThenElse(magnitude > all(rule.last_finite), all(rule.too_large), rounded), x);
  }
};

/// On other targets Highway's conversion truncates.
struct RoundingByHost {
  static constexpr bool kExists = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

  HWY_INLINE Floats operator()(Floats x) const {
    return hn::PromoteTo(kFloats, hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag<float>>(), x));
  }
};

/// The first half of stochastic rounding: moves a finite number to one of its two neighbours in a
/// format that has no largest value.
struct Dithering {
  Dithering(Format format, uint64_t noise_key)
      : smallest_normal(power_of_two(format.min_exponent())),
        epsilon(power_of_two(-format.fraction_bits)),
        key(noise_key) {}

  HWY_INLINE Floats operator()(Floats x, Words places) const {
    const Floats magnitude = hn::IfThenElseZero(is_finite(x), hn::Abs(x));
    const Floats binade = hn::And(magnitude, all(kInfinity));
    const Floats spacing = hn::Max(binade, all(smallest_normal)) * all(epsilon);
    const Floats units = magnitude / spacing;
    const Floats below = hn::ConvertTo(kFloats, hn::ConvertTo(Tag<int32_t>(), units));
    const Floats chosen = (below + truth(uniform(places) < units - below)) * spacing;
    return hn::IfThenElse(is_finite(x), hn::CopySignToAbs(chosen, x), x);
  }

  /// In [0, 1), with all the digits of a float.
  HWY_INLINE Floats uniform(Words places) const {
    const Words first = mixed(hn::Xor(places, all_words(static_cast<uint32_t>(key))));
    const Words bits = mixed(first + all_words(static_cast<uint32_t>(key >> 32)));
    return hn::ConvertTo(kFloats, hn::BitCast(Tag<int32_t>(), hn::ShiftRight<8>(bits))) *
           all(0x1p-24f);
  }

  /// Wellons's `lowbias32` hash, since vectors have no 64-bit products.
  static HWY_INLINE Words mixed(Words x) {
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), all_words(0x7feb352d));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), all_words(0x846ca68b));
    return hn::Xor(x, hn::ShiftRight<16>(x));
  }

  float smallest_normal;
  float epsilon;
  uint64_t key;
};

/// Calls `use` with the fastest rounding to a format. It keeps NaNs, whatever the format says.
template <typename Use>
HWY_INLINE auto with_rounding(Format format, Use use) {
  if (format == kFloat32) return use(NoRounding());
  if constexpr (RoundingByHost::kExists) {
    if (format == kFloat16) return use(RoundingByHost());
  }
  return use(RoundingByRule{RoundingRule(format)});
}

}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

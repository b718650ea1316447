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

/// Calls `use` with the fastest rounding to a format.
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

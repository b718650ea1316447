#include "pe/vector/elementwise.h"

#include <algorithm>

#include "base/error.h"
#include "pe/rounding_rule.h"
#include "pe/vector/compiled_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pe/vector/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "pe/vector/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

/// How many of the first `live` lanes are set.
HWY_INLINE int64_t count_live(Mask mask, int64_t live) {
  return hn::CountTrue(kFloats,
                       hn::And(mask, hn::FirstN(kFloats, std::min<int64_t>(live, kLanes))));
}

/// Reads an argument with no branch: a uniform one has all its indices masked to 0.
class Reader {
 public:
  explicit Reader(VectorArgument argument)
      : data_(argument.data), index_mask_(argument.uniform ? 0 : -1) {}
  HWY_INLINE Floats operator[](int64_t index) const {
    return hn::LoadU(kFloats, data_ + (index & index_mask_));
  }

 private:
  const float* data_;
  int64_t index_mask_;
};

/// The loops that fill `count` results.
struct Loop {
  float* results;
  int64_t count;

  /// For a function that cannot make an infinity or a NaN of its own.
  template <typename Compute, typename... Readers>
  HWY_INLINE NumericCounts plain(Compute compute, Readers... arguments) const {
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i += kLanes) {
      hn::StoreU(compute(arguments[i]...), kFloats, results + i);
    }
    return {};
  }

  template <typename Compute, typename... Readers>
  HWY_INLINE NumericCounts counting(Compute compute, Readers... arguments) const {
    NumericCounts counts;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i += kLanes) {
      const Floats result = compute(arguments[i]...);
      if (HWY_UNLIKELY(!hn::AllTrue(kFloats, is_finite(result)))) {
        Floats largest = all(0);
        ((largest = maximum(largest, hn::Abs(arguments[i]))), ...);
        const Mask infinite = hn::Abs(result) == all(kInfinity);
        counts.overflows += count_live(hn::And(infinite, is_finite(largest)), count - i);
        counts.nans += count_live(hn::AndNot(is_number(result), is_number(largest)), count - i);
      }
      hn::StoreU(result, kFloats, results + i);
    }
    return counts;
  }
};

NumericCounts apply(Function function, const std::array<VectorArgument, 3>& arguments,
                    float* results, int64_t count) {
  const Loop loop{results, count};
  const Reader a(arguments[0]), b(arguments[1]), c(arguments[2]);
  using V = Floats;
  switch (function) {
    case Function::cast: return loop.plain([](V x) HWY_ATTR { return x; }, a);
    case Function::negate: return loop.plain([](V x) HWY_ATTR { return hn::Neg(x); }, a);
    case Function::abs: return loop.plain([](V x) HWY_ATTR { return hn::Abs(x); }, a);
    case Function::sqrt: return loop.counting([](V x) HWY_ATTR { return hn::Sqrt(x); }, a);
    case Function::exp: return loop.counting([](V x) HWY_ATTR { return exp(x); }, a);
    case Function::expm1: return loop.counting([](V x) HWY_ATTR { return expm1(x); }, a);
    case Function::log: return loop.counting([](V x) HWY_ATTR { return log(x); }, a);
    case Function::log1p: return loop.counting([](V x) HWY_ATTR { return log1p(x); }, a);
    case Function::tanh: return loop.plain([](V x) HWY_ATTR { return tanh(x); }, a);
    case Function::erf: return loop.plain([](V x) HWY_ATTR { return erf(x); }, a);
    case Function::not_finite:
      return loop.plain([](V x) HWY_ATTR { return truth(hn::Not(is_finite(x))); }, a);
    case Function::add: return loop.counting([](V x, V y) HWY_ATTR { return x + y; }, a, b);
    case Function::subtract: return loop.counting([](V x, V y) HWY_ATTR { return x - y; }, a, b);
    case Function::multiply: return loop.counting([](V x, V y) HWY_ATTR { return x * y; }, a, b);
    case Function::divide: return loop.counting([](V x, V y) HWY_ATTR { return x / y; }, a, b);
    case Function::maximum:
      return loop.plain([](V x, V y) HWY_ATTR { return maximum(x, y); }, a, b);
    case Function::minimum:
      return loop.plain([](V x, V y) HWY_ATTR { return minimum(x, y); }, a, b);
    case Function::less: return loop.plain([](V x, V y) HWY_ATTR { return truth(x < y); }, a, b);
    case Function::equal: return loop.plain([](V x, V y) HWY_ATTR { return truth(x == y); }, a, b);
    case Function::select:
      return loop.plain([](V x, V y, V z) HWY_ATTR { return hn::IfThenElse(x == all(0), z, y); }, a,
                        b, c);
    case Function::input:
    case Function::constant:
    case Function::index:
    case Function::random: break;
  }
  throw InternalError("a function without arguments cannot be applied");
}

/// For magnitudes that stay finite.
HWY_INLINE Floats round_magnitude(const RoundingRule& rule, Floats magnitude) {
  const Words bits = bits_of(magnitude);
  const Words odd =
      hn::And(hn::ShiftRightSame(bits, rule.dropped_bits), all_words(rule.tie_breaker));
  const Words normal = hn::And(bits + all_words(rule.under_half) + odd, all_words(rule.kept_mask));
  const Floats subnormal = (magnitude + all(rule.subnormal_carrier)) - all(rule.subnormal_carrier);
  return hn::IfThenElse(magnitude < all(rule.smallest_normal), subnormal, from_bits(normal));
}

RoundingReport round(Format format, const float* values, float* results, int64_t count) {
  const RoundingRule rule(format);
  RoundingReport report;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats value = hn::LoadU(kFloats, values + i);
    const Floats magnitude = hn::Abs(value);
    Floats rounded = round_magnitude(rule, magnitude);

    const Mask in_range = magnitude <= all(rule.last_finite);
    if (HWY_UNLIKELY(!hn::AllTrue(kFloats, in_range))) {
      rounded = hn::IfThenElse(in_range, rounded, keeping_nan(magnitude, all(kInfinity)));
      report.counts.overflows += count_live(hn::AndNot(in_range, is_finite(value)), count - i);
      report.all_finite &= count_live(hn::Not(in_range), count - i) == 0;
    }
    // Underflow is too common for a branch.
    const Mask vanished = hn::AndNot(magnitude == all(0), rounded == all(0));
    report.counts.underflows += HWY_LIKELY(i + kLanes <= count)
                                    ? static_cast<int64_t>(hn::CountTrue(kFloats, vanished))
                                    : count_live(vanished, count - i);
    hn::StoreU(hn::CopySignToAbs(rounded, value), kFloats, results + i);
  }
  return report;
}

void combine_columns(Combine how, std::span<float> totals, const float* rows, int64_t count,
                     int64_t stride) {
  for (int64_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < totals.size(); i += kLanes) {
      const Floats total = hn::LoadU(kFloats, &totals[i]);
      const Floats value = hn::LoadU(kFloats, rows + row * stride + i);
      hn::StoreU(how == Combine::sum ? total + value : maximum(total, value), kFloats, &totals[i]);
    }
  }
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(apply);
HWY_EXPORT(round);
HWY_EXPORT(combine_columns);

NumericCounts apply_vectors(Function function, const std::array<VectorArgument, 3>& arguments,
                            float* results, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(apply)(function, arguments, results, count);
}

RoundingReport round_vectors(Format format, const float* values, float* results, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(round)(format, values, results, count);
}

void combine_vectors(Combine how, std::span<float> totals, const float* rows, int64_t count,
                     int64_t stride) {
  HWY_DYNAMIC_DISPATCH(combine_columns)(how, totals, rows, count, stride);
}

}  // namespace wafersim
#endif

#include "pe/vector/elementwise.h"

#include <algorithm>
#include <span>
#include <type_traits>

#include "base/error.h"
#include "pe/random.h"
#include "pe/vector/compiled_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pe/vector/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "pe/vector/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

// Only the benchmark of what counting costs leaves it out.
#ifdef WAFERSIM_UNCOUNTED
constexpr bool kCounts = false;
#else
constexpr bool kCounts = true;
#endif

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

using Arguments = std::array<VectorArgument, 3>;

/// What a pass saw, without a branch. It includes the lanes past the last result.
struct Glance {
  bool all_finite = true;
  int64_t underflows = 0;
};

/// Fills `count` results with a function's rounded values.
template <typename Round>
struct Loop {
  Round round;
  float* results;
  int64_t count;

  template <typename Compute, typename... Readers>
  HWY_NOINLINE Glance operator()(Compute compute, Readers... arguments) const {
    const Tag<int32_t> integers;
    const Loop loop = *this;  // No store can alias a copy.
    Floats zeros = all(0);
    Integers underflows = hn::Zero(integers);
#pragma GCC unroll 2
    for (int64_t i = 0; i < loop.count; i += kLanes) {
      const Floats exact = compute(arguments[i]...);
      const Floats result = loop.round(exact);
      hn::StoreU(result, kFloats, loop.results + i);
      if constexpr (kCounts) zeros = hn::Or(zeros, result - result);
      if constexpr (kCounts && !std::is_same_v<Round, NoRounding>) {
        const Mask vanished = hn::AndNot(exact == all(0), result == all(0));
        underflows = underflows - hn::BitCast(integers, hn::VecFromMask(kFloats, vanished));
      }
    }
    return {hn::AllTrue(kFloats, is_number(zeros)),
            hn::GetLane(hn::SumOfLanes(integers, underflows))};
  }
};

template <typename Round>
Glance compute(Function function, const Arguments& arguments, const Loop<Round>& loop) {
  const Reader a(arguments[0]), b(arguments[1]), c(arguments[2]);
  using V = Floats;
  switch (function) {
    case Function::cast: return loop([](V x) HWY_ATTR { return x; }, a);
    case Function::negate: return loop([](V x) HWY_ATTR { return hn::Neg(x); }, a);
    case Function::abs: return loop([](V x) HWY_ATTR { return hn::Abs(x); }, a);
    case Function::sqrt: return loop([](V x) HWY_ATTR { return hn::Sqrt(x); }, a);
    case Function::exp: return loop([](V x) HWY_ATTR { return exp(x); }, a);
    case Function::expm1: return loop([](V x) HWY_ATTR { return expm1(x); }, a);
    case Function::log: return loop([](V x) HWY_ATTR { return log(x); }, a);
    case Function::log1p: return loop([](V x) HWY_ATTR { return log1p(x); }, a);
    case Function::tanh: return loop([](V x) HWY_ATTR { return tanh(x); }, a);
    case Function::erf: return loop([](V x) HWY_ATTR { return erf(x); }, a);
    case Function::not_finite:
      return loop([](V x) HWY_ATTR { return truth(hn::Not(is_finite(x))); }, a);
    case Function::add: return loop([](V x, V y) HWY_ATTR { return x + y; }, a, b);
    case Function::subtract: return loop([](V x, V y) HWY_ATTR { return x - y; }, a, b);
    case Function::multiply: return loop([](V x, V y) HWY_ATTR { return x * y; }, a, b);
    case Function::divide: return loop([](V x, V y) HWY_ATTR { return x / y; }, a, b);
    case Function::maximum: return loop([](V x, V y) HWY_ATTR { return maximum(x, y); }, a, b);
    case Function::minimum: return loop([](V x, V y) HWY_ATTR { return minimum(x, y); }, a, b);
    case Function::less: return loop([](V x, V y) HWY_ATTR { return truth(x < y); }, a, b);
    case Function::equal: return loop([](V x, V y) HWY_ATTR { return truth(x == y); }, a, b);
    case Function::select:
      return loop([](V x, V y, V z) HWY_ATTR { return hn::IfThenElse(x == all(0), z, y); }, a, b,
                  c);
    case Function::input:
    case Function::constant:
    case Function::index:
    case Function::random: break;
  }
  throw InternalError("a function without arguments cannot be applied");
}

/// The infinities and NaNs among some results that their arguments did not bring.
NumericCounts faults_in(const float* results, int64_t count,
                        std::span<const VectorArgument> arguments) {
  NumericCounts counts;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats result = hn::LoadU(kFloats, results + i);
    Floats largest = all(0);
    for (const VectorArgument& argument : arguments) {
      largest = maximum(largest, hn::Abs(Reader(argument)[i]));
    }
    const Mask infinite = hn::Abs(result) == all(kInfinity);
    counts.overflows += count_live(hn::And(infinite, is_finite(largest)), count - i);
    counts.nans += count_live(hn::AndNot(is_number(result), is_number(largest)), count - i);
  }
  return counts;
}

/// The format as if it hid no fault. Rounding to it leaves a mark on each, which can be counted.
Format revealing(Format format) {
  format.saturates = format.zeroes_nans = false;
  return format;
}

/// Counts what went wrong in a rounded vector that is not finite, and hides what the format hides.
HWY_NOINLINE Floats settle_faults(Format format, Floats value, Floats rounded, int64_t live,
                                  RoundingReport& report) {
  report.counts.overflows += count_live(hn::AndNot(is_finite(rounded), is_finite(value)), live);
  if (format.saturates) {
    const Mask too_large = hn::AndNot(is_finite(rounded), is_number(value));
    report.counts.saturations += count_live(too_large, live);
    rounded = hn::IfThenElse(too_large, hn::CopySignToAbs(all(format.largest()), value), rounded);
  }
  if (format.zeroes_nans) {
    report.counts.zeroed_nans += count_live(hn::Not(is_number(rounded)), live);
    rounded = hn::IfThenElseZero(is_number(rounded), rounded);
  }
  report.all_finite &= count_live(hn::Not(is_finite(rounded)), live) == 0;
  return rounded;
}

/// `round` takes a vector and its place among the values.
template <typename Round>
RoundingReport round_with(Format format, Round round, const float* values, float* results,
                          int64_t count) {
  RoundingReport report;
  const auto round_vector = [&](int64_t at, int64_t live) HWY_ATTR {
    const Floats value = hn::LoadU(kFloats, values + at);
    const Floats rounded = round(value, at);
    // Underflow is too common for a branch.
    const Mask vanished = hn::AndNot(value == all(0), rounded == all(0));
    const bool is_sound = !kCounts || hn::AllTrue(kFloats, is_finite(rounded));
    hn::StoreU(HWY_LIKELY(is_sound) ? rounded : settle_faults(format, value, rounded, live, report),
               kFloats, results + at);
    return vanished;
  };
  int64_t at = 0, underflows = 0;
#pragma GCC unroll 2
  for (; at <= count - kLanes; at += kLanes) {
    underflows += static_cast<int64_t>(hn::CountTrue(kFloats, round_vector(at, kLanes)));
  }
  if (at < count) underflows += count_live(round_vector(at, count - at), count - at);
  if constexpr (kCounts) report.counts.underflows = underflows;
  return report;
}

RoundingReport round(Format format, const float* values, float* results, int64_t count,
                     VectorNoise noise) {
  return with_rounding(revealing(format), [&](auto nearest) HWY_ATTR {
    if (noise.dither.number == 0) {
      const auto plain = [=](Floats x, int64_t) HWY_ATTR { return nearest(x); };
      return round_with(format, plain, values, results, count);
    }
    // Dropout has the streams from 0 up.
    const Dithering dithering(format, RandomStream(noise.dither.key, -noise.dither.number).bits(0));
    const auto stochastic = [=](Floats x, int64_t at) HWY_ATTR {
      return nearest(dithering(x, hn::LoadU(Tag<uint32_t>(), noise.places + at)));
    };
    return round_with(format, stochastic, values, results, count);
  });
}

NumericCounts apply(Function function, Format format, const Arguments& arguments, float* results,
                    int64_t count) {
  // One pass does, unless there is more to count than the underflows of whole vectors.
  if (format != kFloat32 && count % kLanes == 0) {
    const Glance glance = with_rounding(revealing(format), [&](auto how) HWY_ATTR {
      return compute(function, arguments, Loop<decltype(how)>{how, results, count});
    });
    if (glance.all_finite) return {.underflows = glance.underflows};
  }
  NumericCounts counts;
  if (!compute(function, arguments, Loop<NoRounding>{{}, results, count}).all_finite) {
    counts = faults_in(results, count, std::span(arguments).first(argument_count(function)));
  }
  if (format != kFloat32) counts += round(format, results, results, count, {}).counts;
  return counts;
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(apply);
HWY_EXPORT(round);

NumericCounts apply_vectors(Function function, Format format,
                            const std::array<VectorArgument, 3>& arguments, float* results,
                            int64_t count) {
  return HWY_DYNAMIC_DISPATCH(apply)(function, format, arguments, results, count);
}

RoundingReport round_vectors(Format format, const float* values, float* results, int64_t count,
                             VectorNoise noise) {
  return HWY_DYNAMIC_DISPATCH(round)(format, values, results, count, noise);
}

}  // namespace wafersim
#endif

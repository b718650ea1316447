// The terms of a sum must be taken one after another, so the speed comes from working on many
// totals at once: in several strands, each a vector of totals whose terms are side by side.

#include "pe/vector/reduction_kernel.h"

#include <algorithm>
#include <array>
#include <bit>

#include "pe/vector/compiled_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pe/vector/reduction_kernel.cpp"
#include <hwy/foreach_target.h>

#include "pe/vector/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

/// Enough to hide the latency of an addition.
constexpr int kStrands = 8;

/// Collects strands, and computes them whenever there are enough. A strand that is not wide is a
/// single total. Each stores a whole vector, of which the next may overwrite the end.
template <Combine kHow, bool kWide>
class Strands {
 public:
  explicit Strands(std::span<const TermRun> runs) : runs_(runs) {}

  HWY_INLINE void add(const float* terms, float* totals) {
    terms_[count_] = terms;
    totals_[count_] = totals;
    if (++count_ == kStrands) compute();
  }

  void finish() {
    while (count_ > 0) add(terms_[count_ - 1], totals_[count_ - 1]);
  }

 private:
  static HWY_INLINE Floats join(Floats a, Floats b) {
    return kHow == Combine::sum ? a + b : maximum(a, b);
  }

  void compute() {
    const Floats identity = all(kHow == Combine::sum ? 0 : -kInfinity);
    Floats sums[kStrands];
    Floats unfinished[kMaxUnfinishedSums][kStrands];
    int depth = 0;
    WAFERSIM_UNROLLED
    for (Floats& sum : sums) sum = identity;

    for (const TermRun& run : runs_) {
      if (!run.step.resumes && &run != runs_.data()) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i) {
          unfinished[depth][i] = sums[i];
          sums[i] = identity;
        }
        ++depth;
      }
      for (int64_t term = 0, at = run.offset; term < run.step.terms; ++term, at += run.stride) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i) {
          sums[i] = join(sums[i], kWide ? hn::LoadU(kFloats, terms_[i] + at) : all(terms_[i][at]));
        }
      }
      for (const int end = depth - run.step.joins; depth > end; --depth) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i) sums[i] = join(unfinished[depth - 1][i], sums[i]);
      }
    }
    WAFERSIM_UNROLLED
    for (int i = 0; i < kStrands; ++i) hn::StoreU(sums[i], kFloats, totals_[i]);
    count_ = 0;
  }

  std::span<const TermRun> runs_;
  std::array<const float*, kStrands> terms_;
  std::array<float*, kStrands> totals_;
  int count_ = 0;
};

template <Combine kHow>
void reduce_in_strands(const ReductionTerms& terms, Walk& starts, int64_t count, float* totals) {
  Strands<kHow, true> wide(terms.runs);
  Strands<kHow, false> narrow(terms.runs);
  const int64_t stride = starts.stride();
  bool is_wide = stride == 1;
  starts.take(count, [&](int64_t start, int64_t length) HWY_ATTR {
    int64_t i = 0;
    for (; is_wide && i < length && start + i < terms.vector_limit; i += kLanes) {
      wide.add(terms.input + start + i, totals + i);
    }
    if (is_wide && i < length) {
      wide.finish();
      is_wide = false;
    }
    for (; i < length; ++i) narrow.add(terms.input + start + i * stride, totals + i);
    totals += length;
  });
  wide.finish();
  narrow.finish();
}

/// Turns the bits of floats into integers of the same order, with -0 below +0, and back.
HWY_INLINE Integers reordered(Integers bits) {
  return hn::Xor(bits, hn::And(hn::ShiftRight<31>(bits), hn::Set(Tag<int32_t>(), 0x7fffffff)));
}

/// A maximum has no order, so vectors can go along runs that fill one, and may overlap.
float largest_along_runs(std::span<const TermRun> runs, const float* terms) {
  const Tag<int32_t> integers;
  Integers largest = reordered(hn::BitCast(integers, all(-kInfinity)));
  Integers magnitude = hn::Zero(integers);
  for (const TermRun& run : runs) {
    for (int64_t i = 0; i < run.step.terms; i += kLanes) {
      const Floats values =
          hn::LoadU(kFloats, terms + run.offset + std::min(i, run.step.terms - kLanes));
      largest = hn::Max(largest, reordered(hn::BitCast(integers, values)));
      magnitude = hn::Max(magnitude, hn::BitCast(integers, hn::Abs(values)));
    }
  }
  if (!hn::AllTrue(kFloats, is_number(hn::BitCast(kFloats, magnitude)))) return kNaN;
  return std::bit_cast<float>(hn::GetLane(reordered(hn::MaxOfLanes(integers, largest))));
}

void reduce(const ReductionTerms& terms, Walk& starts, int64_t count, float* totals) {
  if (terms.how == Combine::sum)
    return reduce_in_strands<Combine::sum>(terms, starts, count, totals);

  const auto fills_vector = [](const TermRun& run) {
    return run.stride == 1 && run.step.terms >= kLanes;
  };
  if (!std::ranges::all_of(terms.runs, fills_vector)) {
    return reduce_in_strands<Combine::maximum>(terms, starts, count, totals);
  }
  starts.take(count, [&](int64_t start, int64_t length) HWY_ATTR {
    for (int64_t i = 0; i < length; ++i) {
      *totals++ = largest_along_runs(terms.runs, terms.input + start + i * starts.stride());
    }
  });
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(reduce);

void reduce_terms(const ReductionTerms& terms, Walk& starts, int64_t count, float* totals) {
  HWY_DYNAMIC_DISPATCH(reduce)(terms, starts, count, totals);
}

}  // namespace wafersim
#endif

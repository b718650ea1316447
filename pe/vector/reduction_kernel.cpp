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

#include "pe/vector/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

/// Enough to hide the latency of an addition.
constexpr int kStrands = 8;

/// How a strand reads an input: a term for each lane, one for all, or not at all.
enum class Read : uint8_t { wide, narrow, none };

template <Read kRead>
HWY_INLINE Floats read(const float* term) {
  return kRead == Read::wide ? hn::LoadU(kFloats, term) : all(*term);
}

/// Collects strands, and computes them whenever there are enough. One that reads nothing wide is a
/// single total. Each stores a whole vector, of which the next may overwrite the end.
template <Combine kHow, Read kFirst, Read kSecond, typename Round>
class Strands {
 public:
  Strands(const ReductionSteps& steps, Round round)
      : runs_(steps.runs), rounds_joins_(steps.rounds_joins), round_(round) {}

  HWY_INLINE void add(const float* first, const float* second, float* totals) {
    strands_[count_] = {first, second, totals};
    if (++count_ == kStrands) compute();
  }

  void finish() {
    if (count_ == 0) return;
    std::fill(strands_.begin() + count_, strands_.end(), strands_[count_ - 1]);
    compute();
  }

 private:
  struct Strand {
    const float* first;
    const float* second;
    float* totals;
  };

  static HWY_INLINE Floats join(Floats a, Floats b) {
    return kHow == Combine::sum ? a + b : maximum(a, b);
  }

  static HWY_INLINE Floats term_of(const Strand& strand, std::array<int64_t, 2> at) {
    const Floats first = read<kFirst>(strand.first + at[0]);
    if constexpr (kSecond == Read::none) {
      return first;
    } else {
      return first * read<kSecond>(strand.second + at[1]);
    }
  }

  void compute() {
    const Floats identity = all(kHow == Combine::sum ? 0 : -kInfinity);
    Floats sums[kStrands];
    Floats unfinished[kMaxUnfinishedSums][kStrands];
    int height = 0;
    WAFERSIM_UNROLLED
    for (Floats& sum : sums) sum = identity;

    for (const TermRun& run : runs_) {
      if (!run.step.resumes && &run != runs_.data()) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i) {
          unfinished[height][i] = sums[i];
          sums[i] = identity;
        }
        ++height;
      }
      std::array<int64_t, 2> at = run.offsets;
      for (int64_t term = 0; term < run.step.terms; ++term) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i)
          sums[i] = round_(join(sums[i], term_of(strands_[i], at)));
        at = {at[0] + run.strides[0], at[1] + run.strides[1]};
      }
      for (const int end = height - run.step.joins; height > end; --height) {
        WAFERSIM_UNROLLED
        for (int i = 0; i < kStrands; ++i) {
          const Floats joined = join(unfinished[height - 1][i], sums[i]);
          sums[i] = rounds_joins_ ? round_(joined) : joined;
        }
      }
    }
    // A sum of -0 becomes +0.
    WAFERSIM_UNROLLED
    for (int i = 0; i < kStrands; ++i) {
      hn::StoreU(kHow == Combine::sum ? sums[i] + identity : sums[i], kFloats, strands_[i].totals);
    }
    count_ = 0;
  }

  std::span<const TermRun> runs_;
  bool rounds_joins_;
  Round round_;
  std::array<Strand, kStrands> strands_;
  int count_ = 0;
};

/// `kSecond` is how a wide strand reads the second input.
template <Combine kHow, Read kSecond, typename Round>
void reduce_in_strands(const ReductionSteps& steps, Round round, std::span<ReductionInput> inputs,
                       int64_t count, float* totals) {
  Strands<kHow, Read::wide, kSecond, Round> wide(steps, round);
  Strands<kHow, Read::narrow, std::max(kSecond, Read::narrow), Round> narrow(steps, round);
  ReductionInput& a = inputs.front();
  ReductionInput& b = inputs.back();
  const int64_t stride_a = a.starts.stride(), stride_b = b.starts.stride();
  bool is_wide = stride_a == 1 && (kSecond != Read::narrow || stride_b == 0);

  const auto add = [&](int64_t start_a, int64_t start_b, int64_t length) HWY_ATTR {
    int64_t i = 0;
    if (is_wide) {
      int64_t end = std::min(length, a.vector_limit - start_a);
      if (kSecond == Read::wide) end = std::min(end, b.vector_limit - start_b);
      for (; i < end; i += kLanes) {
        wide.add(a.data + start_a + i, b.data + start_b + i * stride_b, totals + i);
      }
      is_wide = i >= length;
      if (!is_wide) wide.finish();
    }
    for (; i < length; ++i) {
      narrow.add(a.data + start_a + i * stride_a, b.data + start_b + i * stride_b, totals + i);
    }
    totals += length;
  };
  if constexpr (kSecond == Read::none) {
    a.starts.take(count,
                  [&](int64_t start, int64_t length) HWY_ATTR { add(start, start, length); });
  } else {
    take_together(a.starts, b.starts, count, add);
  }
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
          hn::LoadU(kFloats, terms + run.offsets[0] + std::min(i, run.step.terms - kLanes));
      largest = hn::Max(largest, reordered(hn::BitCast(integers, values)));
      magnitude = hn::Max(magnitude, hn::BitCast(integers, hn::Abs(values)));
    }
  }
  if (!hn::AllTrue(kFloats, is_number(hn::BitCast(kFloats, magnitude)))) return kNaN;
  return std::bit_cast<float>(hn::GetLane(reordered(hn::MaxOfLanes(integers, largest))));
}

void find_largest(const ReductionSteps& steps, std::span<ReductionInput> inputs, int64_t count,
                  float* totals) {
  const auto fills_vector = [](const TermRun& run) {
    return run.strides[0] == 1 && run.step.terms >= kLanes;
  };
  if (!std::ranges::all_of(steps.runs, fills_vector)) {
    return reduce_in_strands<Combine::maximum, Read::none>(steps, NoRounding(), inputs, count,
                                                           totals);
  }
  ReductionInput& input = inputs[0];
  input.starts.take(count, [&](int64_t start, int64_t length) HWY_ATTR {
    for (int64_t i = 0; i < length; ++i) {
      *totals++ = largest_along_runs(steps.runs, input.data + start + i * input.starts.stride());
    }
  });
}

void reduce(const ReductionSteps& steps, std::span<ReductionInput> inputs, int64_t count,
            float* totals) {
  if (steps.how == Combine::maximum) return find_largest(steps, inputs, count, totals);
  with_rounding(steps.sum_format, [&]<typename Round>(Round round) HWY_ATTR {
    const auto sum = inputs.size() == 1 ? reduce_in_strands<Combine::sum, Read::none, Round>
                     : inputs[1].starts.stride() == 1
                         ? reduce_in_strands<Combine::sum, Read::wide, Round>
                         : reduce_in_strands<Combine::sum, Read::narrow, Round>;
    sum(steps, round, inputs, count, totals);
  });
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(reduce);

void reduce_terms(const ReductionSteps& steps, std::span<ReductionInput> inputs, int64_t count,
                  float* totals) {
  HWY_DYNAMIC_DISPATCH(reduce)(steps, inputs, count, totals);
}

}  // namespace wafersim
#endif

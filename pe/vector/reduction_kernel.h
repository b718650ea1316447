#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "pe/arithmetic.h"
#include "pe/vector/sum_step.h"
#include "pe/walk.h"

namespace wafersim {

// Totals whose terms are the elements of one input, or the products of two.

/// A step whose terms are evenly spaced in each input.
struct TermRun {
  SumStep step;
  std::array<int64_t, 2> offsets{};  ///< Of the first term, from where the total's terms start.
  std::array<int64_t, 2> strides{};
};

/// What all the totals share.
struct ReductionSteps {
  std::span<const TermRun> runs;
  Combine how = Combine::sum;
  Format sum_format = kFloat32;  ///< A maximum has no other.
  bool rounds_joins = false;
};

struct ReductionInput {
  const float* data = nullptr;
  Walk starts;  ///< Where the terms of each total start.
  /// From a start below this, a whole vector may be read at each term.
  int64_t vector_limit = 0;
};

/// Computes the next `count` totals. It writes whole vectors, so `totals` must have room for
/// kMaxLanes more. It is fastest if neighbouring totals have neighbouring terms in the first input,
/// and neighbouring or the same ones in the second.
void reduce_terms(const ReductionSteps& steps, std::span<ReductionInput> inputs, int64_t count,
                  float* totals);

}  // namespace wafersim

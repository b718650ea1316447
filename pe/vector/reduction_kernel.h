#pragma once

#include <cstdint>
#include <span>

#include "pe/arithmetic.h"
#include "pe/vector/sum_step.h"
#include "pe/walk.h"

namespace wafersim {

/// A step of a reduction, whose terms are evenly spaced.
struct TermRun {
  SumStep step;
  int64_t offset = 0;  ///< Of the first term, from where the total's terms start.
  int64_t stride = 0;
};

/// What all the totals of a reduction share.
struct ReductionTerms {
  Combine how = Combine::sum;
  std::span<const TermRun> runs;
  const float* input = nullptr;
  /// From a total's start below this, a whole vector may be read at each of its terms.
  int64_t vector_limit = 0;
};

/// Computes the next `count` totals of a walk, which gives where their terms start in the input.
/// It writes whole vectors, so `totals` must have room for kMaxLanes more.
void reduce_terms(const ReductionTerms& terms, Walk& starts, int64_t count, float* totals);

}  // namespace wafersim

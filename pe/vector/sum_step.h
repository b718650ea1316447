#pragma once

#include <cstdint>

namespace wafersim {

/// Any order of a sum is a list of these steps, on a stack of unfinished sums. A step puts a new
/// sum on top, or resumes the one that is there, and takes its terms into it. Then the top sum
/// takes in the `joins` below it, from the top down. The last step leaves only the total.
struct SumStep {
  int64_t terms = 0;
  int joins = 0;
  bool resumes = false;

  /// How many more sums are on the stack afterwards.
  int growth() const { return (resumes ? 0 : 1) - joins; }
};

/// The most unfinished sums. A binary tree needs one for each doubling of its blocks.
inline constexpr int kMaxUnfinishedSums = 64;

}  // namespace wafersim

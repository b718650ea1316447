#pragma once

#include <vector>

#include "graph/ops/builder.h"

namespace wafersim::ops {

struct Normalization {
  std::vector<int> kept;  ///< Each place along these axes has statistics of its own.
  bool centred = true;    ///< Otherwise the mean stays, and the root mean square is the divisor.
  double epsilon = 0;
};

/// (x - mean) / √(variance + epsilon), computed in `master` and rounded to the format of `x`. The
/// backward pass keeps the result and the divisors.
Value normalize(const Value& x, const Normalization& how, Format master);

}  // namespace wafersim::ops

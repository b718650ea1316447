#pragma once

#include <span>

#include "pe/arithmetic.h"
#include "sim/dataflow.h"

namespace wafersim {

/// What went wrong in a contraction or reduction that has just run, given the report of rounding
/// its totals. A total that is not finite is a fault only if it did not inherit that from a term.
NumericCounts faults_of_sum(const Dataflow& dataflow, const Primitive& primitive,
                            std::span<float* const> tensors, const RoundingReport& rounding);

}  // namespace wafersim

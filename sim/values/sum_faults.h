#pragma once

#include <span>

#include "pe/arithmetic.h"
#include "sim/dataflow.h"

namespace wafersim {

/// From good to bad.
enum class Health : uint8_t { finite, infinite, nan };

Health health_of(float value);

/// A total that is not finite is a fault only if it did not inherit that from a term.
NumericCounts fault_of_total(float total, Health worst_term);

/// What went wrong in a contraction or reduction that has just run, given the report of rounding
/// its totals.
NumericCounts faults_of_sum(const Primitive& primitive,
                            std::span<const Strided<const float>> inputs,
                            const Strided<const float>& totals, const RoundingReport& rounding);

}  // namespace wafersim

#pragma once

#include <span>

#include "base/chip.h"
#include "fabric/clock.h"
#include "sim/dataflow.h"

namespace wafersim {

/// The cycles in which the weight store runs these primitives. Its memory is what limits it: each
/// operand passes once between that and its processors.
Cycle store_cycles(const Dataflow& dataflow, std::span<const int> primitives, const Chip& chip);

}  // namespace wafersim

#pragma once

#include <cstdint>

#include "session/diagnosis/shadow_run.h"

// Each picks the element of an op that shows a fault best.

namespace wafersim {

/// The first result that left the range, though its operands had not.
Witness witness_of_range(const OpTrace& trace);
/// The result that is furthest from the exact one.
Witness witness_of_error(const OpTrace& trace);
/// The largest result that was rounded to 0.
Witness witness_of_underflow(const OpTrace& trace);
/// The element of a variable that stayed as it was, though it had the largest step to take.
Witness witness_of_stall(const OpTrace& trace);

}  // namespace wafersim

#pragma once

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// What a step with values costs the cycle engine, counted without running it. The unit is the work
/// of moving one wavelet over one link.
double cycle_engine_effort(const Program& program, const Chip& chip);

}  // namespace wafersim

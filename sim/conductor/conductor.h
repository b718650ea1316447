#pragma once

#include <span>

#include "base/chip.h"
#include "sim/conductor/timeline.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// Simulates steps, given the time of each routine, until they follow each other steadily. The
/// zones take their launches in order, and the weight store works beside them.
StepTiming conduct(const Program& program, const Chip& chip,
                   std::span<const RoutineTiming> routines);

/// Simulates the first `steps` of them again, and records who did what when.
Timeline record_timeline(const Program& program, const Chip& chip,
                         std::span<const RoutineTiming> routines, int steps, size_t most_slices);

}  // namespace wafersim

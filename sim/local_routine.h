#pragma once

#include <span>

#include "base/chip.h"
#include "pe/core/sequencer.h"
#include "sim/cell.h"
#include "sim/timing.h"

namespace wafersim {

/// What a PE spends on code that has no stream. Nothing can hold it up, so that is its time too.
/// With `skip_repeats`, the rounds of a loop that are alike are counted and not gone through.
Spent run_alone(const Code& code, std::span<const Loop> loops, const PeSpec& pe, bool skip_repeats,
                UnitTiming timing = UnitTiming::counted);

/// A routine without routes needs no fabric, on either engine.
RoutineTiming time_local_routine(const Cell& cell, const Chip& chip, bool skip_repeats,
                                 UnitTiming timing = UnitTiming::counted);

}  // namespace wafersim

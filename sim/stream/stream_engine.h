#pragma once

#include "base/chip.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// The stream engine's two shortcuts. Turning one off costs host time only.
struct StreamOptions {
  bool representative_tiles = true;  ///< Simulate only the corners of each class of tiles.
  bool skip_repeats = true;          ///< Jump over the turns of a loop that has settled.
};

/// Times one step by running the tile code with wavelets as a fluid. Throws Deadlock.
StepTiming time_by_stream(const Program& program, const Chip& chip, StreamOptions options = {});

}  // namespace wafersim

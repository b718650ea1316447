#pragma once

#include "base/chip.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// The stream engine's shortcuts. Turning one off costs host time only.
struct StreamOptions {
  bool representative_tiles = true;  ///< Simulate only the corners of each class of tiles.
  bool skip_repeats = true;          ///< Jump over the turns of a loop that has settled.
  bool reuse_routines = true;        ///< Time only the first of the routines that are alike.
};

/// Times one step by running the tile code with wavelets as a fluid. Throws Deadlock.
StepTiming time_by_stream(const Program& program, const Chip& chip, StreamOptions options = {});

/// The cycles of one routine, without its launch.
double time_by_stream(const Routine& routine, const Program& program, const Chip& chip);

}  // namespace wafersim

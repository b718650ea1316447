#pragma once

#include "base/chip.h"
#include "mapping/search/search.h"
#include "sim/dataflow.h"

namespace wafersim::tiled {

/// Maps a step onto so many cores of each of so many chips. Throws DoesNotFit.
TimedProgram map_onto_cores(const Dataflow& dataflow, const Chip& chip, int cores, int chips);

}  // namespace wafersim::tiled

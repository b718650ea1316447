#pragma once

#include <vector>

#include "base/chip.h"
#include "mapping/pipeline/placement.h"
#include "mapping/pipeline/stages.h"

namespace wafersim {

/// Gives each stage its rectangle, on which its weights stay. Micro-batches pass from stage to
/// stage, and their gradients pass back; a stage takes one of each in turn. When the last is back,
/// every stage updates its weights.
Program lower_to_pipeline(const std::vector<Stage>& stages, const Floor& floor,
                          const Sharing& sharing, Probe& probe, const Chip& chip);

}  // namespace wafersim

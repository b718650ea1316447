#pragma once

#include <vector>

#include "base/chip.h"
#include "mapping/pipeline/stages.h"
#include "sim/program.h"

namespace wafersim {

/// A stage's rectangle, and how much of its x and y extents each PE there has.
struct PlacedStage {
  Rect area;
  int64_t x_block = 1;
  int64_t y_block = 1;
};

/// Gives each stage its rectangle, on which its weights stay. Micro-batches pass from stage to
/// stage, one in each round, and their gradients pass back; when the last is back, every stage
/// updates its weights.
Program lower_to_pipeline(const Dataflow& dataflow, const Staging& staging,
                          const std::vector<PlacedStage>& placed, int64_t micro_batch,
                          const PeSpec& pe);

}  // namespace wafersim

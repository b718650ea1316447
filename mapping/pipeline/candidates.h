#pragma once

#include "mapping/candidates.h"

namespace wafersim {

/// Pipelines, by weights for each PE and samples for each micro-batch. With as many weights on
/// every PE, all stages take about as long. The arguments must outlive the result.
Candidates pipeline_candidates(const Dataflow& dataflow, const Chip& chip, Size most_tiles);

}  // namespace wafersim

#pragma once

#include "mapping/candidates.h"

namespace wafersim {

/// Weight streaming, by features for each column and samples for each row. The arguments must
/// outlive the result.
Candidates streaming_candidates(const Dataflow& dataflow, const Chip& chip, Size most_tiles);

}  // namespace wafersim

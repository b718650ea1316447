#pragma once

#include "cli/study/study.h"

namespace wafersim {

/// Reads a few points' workloads, and throws what is a slip in the study: a key that is unknown
/// wherever it is set, or a fault that every point has. Any other fault is only its point's.
void check_keys(const Study& study);

}  // namespace wafersim

#pragma once

#include "cli/arguments.h"
#include "session/result/result.h"

namespace wafersim {

/// Carries out `wafersim compare` and prints its answer. The status is `rejected` on a regression.
Status compare_sides(const Arguments& arguments, bool json);

}  // namespace wafersim

#pragma once

#include "cli/arguments.h"
#include "session/result/result.h"

namespace wafersim {

/// Runs the points of a study that its folder lacks, then stores and prints what they show.
Status sweep_study(const Arguments& arguments, bool json);

}  // namespace wafersim

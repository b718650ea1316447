#pragma once

#include <vector>

#include "base/chip.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// For each routine, what passes between its zones being free and its first instruction.
std::vector<BoundCycles> launch_costs(const Program& program, const Chip& chip);

}  // namespace wafersim

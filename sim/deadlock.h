#pragma once

#include <span>

#include "fabric/wait.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// Follows the waits from tile to tile, until they close a circle or reach a tile that has ended.
Deadlock explain_deadlock(const Program& program, std::span<const Wait> waits);

}  // namespace wafersim

#pragma once

#include <span>

#include "fabric/wait.h"
#include "sim/cell.h"
#include "sim/timing.h"

namespace wafersim {

/// Follows the waits from tile to tile, until they close a circle or reach a tile that has ended.
Deadlock explain_deadlock(const Cell& cell, std::span<const Wait> waits);

}  // namespace wafersim

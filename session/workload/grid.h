#pragma once

#include "base/chip.h"
#include "base/geometry.h"
#include "base/setting.h"

namespace wafersim {

/// `[width, height]`, within a wafer or mesh. On a chip of a few big cores it may be larger, so
/// that a workload for a wafer can be tried there.
Size read_grid(const Setting& setting, const Chip& chip);
/// The same, cut down to the chip.
Size read_grid_limit(const Setting& setting, const Chip& chip);

/// `[x, y]`, within the grid.
Point read_point(const Setting& setting, Size grid);

}  // namespace wafersim

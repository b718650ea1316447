#pragma once

#include "base/chip.h"
#include "base/geometry.h"
#include "base/setting.h"

namespace wafersim {

/// `[width, height]`, no larger than the chip.
Size read_grid(const Setting& setting, const Chip& chip);

/// `[x, y]`, within the grid.
Point read_point(const Setting& setting, Size grid);

}  // namespace wafersim

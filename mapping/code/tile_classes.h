#pragma once

#include <span>

#include "mapping/code/assembler.h"

namespace wafersim {

/// Cuts a zone along every row and column at which the code or a block's size changes, and adds the
/// pieces that have code to the program. The cuts cross the whole zone, so that the corners of
/// neighbouring classes line up.
void add_tile_classes(Program& program, const Rect& zone, std::span<const Placement> placements,
                      std::span<const int64_t> turns, const PeSpec& pe);

}  // namespace wafersim

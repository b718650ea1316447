#pragma once

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// Each takes room in the code.
int64_t operations_of(const TileClass& tiles, const Code& code);

/// Gives each zone room for its code, and each buffer its slots, its lifetime and its address.
/// Buffers share bytes if their lifetimes do not meet, and those that are read side by side start
/// in different banks where they can.
void allocate_sram(Program& program, const PeSpec& pe);

}  // namespace wafersim

#pragma once

#include <span>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// Each takes room in the code.
int64_t operations_of(const TileClass& tiles, const Code& code);

/// Gives each zone room for its code, and each buffer its slots, its lifetime and its address.
/// Buffers share bytes if their lifetimes do not meet, and those that are read side by side start
/// in different banks where they can.
///
/// In a pipeline, layers with the same `kind_of_layer` run the same code at other addresses.
void allocate_sram(Program& program, const PeSpec& pe, std::span<const int> kind_of_layer = {});

}  // namespace wafersim

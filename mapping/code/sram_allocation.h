#pragma once

#include <span>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// Gives each zone room for its code, and each buffer its slots, its lifetime and its address.
/// Buffers share bytes if their lifetimes do not meet, and those that are read side by side start
/// in different banks where they can.
/// `kind_of_layer` is as for a CodeSpace.
void allocate_sram(Program& program, const PeSpec& pe, std::span<const int> kind_of_layer = {});

}  // namespace wafersim

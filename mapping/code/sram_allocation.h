#pragma once

#include <span>

#include "mapping/code/assembler.h"

namespace wafersim {

/// Gives each buffer its slots, the phases in which it lives, and the lowest address that is free
/// on all its tiles in all those phases. Buffers that are read side by side start in different
/// banks.
void allocate_sram(Program& program, std::span<const Placement> placements,
                   std::span<const int64_t> turns, const PeSpec& pe);

}  // namespace wafersim

#pragma once

#include <string>
#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// Says, without running it, why a chip could not run a program: zones, cells, classes or live
/// buffers that overlap, code outside its zone, a buffer used outside its life, a PE over its SRAM,
/// colours that clash, and streams that no route carries or whose ends disagree. Empty if all is
/// well.
std::vector<std::string> check_program(const Program& program, const Chip& chip);

/// For a mapper's own output: any fault is an InternalError.
void ensure_runnable(const Program& program, const Chip& chip);

/// Whether a map reads a buffer only at the place that it is computing, and so may write over it.
bool reads_in_step(const Instruction& map, int buffer);

}  // namespace wafersim

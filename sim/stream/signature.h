#pragma once

#include <string>

#include "base/chip.h"
#include "sim/cell.h"

namespace wafersim {

/// All that a cell's time depends on. It leaves out where the cell lies, what its instructions
/// compute, and which buffers they name, so the same work in another layer has the same signature.
std::string signature_of(const Cell& cell, const Chip& chip);

}  // namespace wafersim

#pragma once

#include "base/chip.h"
#include "pe/code.h"

namespace wafersim {

/// The cycles for which one turn of an instruction holds the vector unit of a core with matrix
/// units: the longer of its operations on whole registers and its SRAM traffic. What an expression
/// makes on the way stays in registers.
double vector_unit_cycles(const Instruction& instruction, const Box& block, const PeSpec& pe);

/// Its multiply-adds a cycle, each of which is two operations.
double vector_unit_products(Format format, const PeSpec& pe);

}  // namespace wafersim

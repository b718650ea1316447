#pragma once

#include "base/chip.h"
#include "pe/code.h"

namespace wafersim {

/// Operations on single elements, by their width.
struct ByWidth {
  double narrow = 0;  ///< 16 bits or fewer.
  double wide = 0;

  double& operator[](Format format) { return format.bytes() < kFloat32.bytes() ? narrow : wide; }
};

/// What an instruction makes a PE do, and so spend energy on.
struct Activity {
  ByWidth adds;  ///< With comparisons, conversions and all else that needs no multiplier.
  ByWidth multiplies;
  ByWidth matrix_products;  ///< Multiply-adds in a matrix unit.
  double sram_bytes = 0;    ///< Read or written.
};

/// Like its cost, this goes by the padded block, and includes all the turns that it carries.
Activity activity_of(const Code& code, const Instruction& instruction, const PeSpec& pe);

}  // namespace wafersim

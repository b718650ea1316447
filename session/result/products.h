#pragma once

#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// The products that the wafers work out in a step. Padding is left out, and so are the taps of a
/// transposed convolution that meet no element, and the masked terms that are skipped.
struct Products {
  std::vector<double> flops_by_layer;  ///< Two for each multiply-add.
  double flops = 0;
  double dense_flops = 0;  ///< With the skipped terms.
  /// What they would take one PE that kept all the lanes busy that their formats can use.
  double pe_cycles = 0;
};

Products count_products(const Program& program, const PeSpec& pe);

}  // namespace wafersim

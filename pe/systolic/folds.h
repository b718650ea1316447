#pragma once

#include <cstdint>

#include "base/chip.h"

namespace wafersim {

/// What one systolic array does for a product. A fold is the part that its cells hold at one time,
/// padded to the whole array, and `steps` vectors flow through each.
struct Folds {
  int64_t count = 1;
  int64_t steps = 1;
};

/// The cycles that `run_array` takes, without running it.
int64_t count_cycles(Folds folds, const MatrixUnitSpec& array);

}  // namespace wafersim

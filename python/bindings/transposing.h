#pragma once

#include <vector>

#include "python/bindings/arrays.h"

namespace wafersim {

/// The elements of a matrix, column after column. PyTorch's kernels go through this twice a step,
/// and NumPy is slower.
std::vector<float> transposed(const ArrayIn<float>& matrix);

}  // namespace wafersim

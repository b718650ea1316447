#pragma once

#include "mapping/kernels/kernel.h"

namespace wafersim {

// The tensors of a kernel's program. All are variables, so they start and end in SRAM.
inline constexpr TensorId kKernelFirst = 0;   ///< The vectors, the multipliers, or the left matrix.
inline constexpr TensorId kKernelSecond = 1;  ///< Of a product: the vector or the right matrix.

/// The tensor that holds the result: a reduce leaves it in place of the root's vector.
inline TensorId result_of(const Program& program) {
  return static_cast<TensorId>(program.dataflow.tensors.size()) - 1;
}

/// The tile code and routes, with no regard for the size of SRAM.
Program lower_kernel(const Kernel& kernel, ReduceAlgorithm algorithm, const Chip& chip);

}  // namespace wafersim

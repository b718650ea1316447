#pragma once

#include <string>
#include <vector>

#include "pe/expression.h"
#include "pe/tensor.h"

namespace wafersim {

/// One operation, over an index space. It writes one tensor, rounded to that tensor's format. If it
/// touches a batched tensor, the batch is the first axis of its space.
struct Op {
  enum class Kind : uint8_t {
    contract,     ///< Sums products of two inputs over the axes that the output lacks.
    elementwise,  ///< One function. The output has all the axes of the space, in order.
    reduce,       ///< Joins one input over the axes that the output lacks.
    reshape,      ///< The same elements in the same order. The input names no axes.
    /// Sums the second input over the axes that the output lacks, but only at the places whose
    /// index along the axis `parameter` equals the first input, which is float32 and lacks that
    /// axis: a gather if that axis is summed, and a scatter if it is kept. It has no windows.
    lookup,
  };

  Kind kind = Kind::elementwise;
  Shape space;
  std::vector<Access> inputs;
  Access output;
  Function function = Function::cast;  ///< Of an element-wise op, with the next two as in a Step.
  int parameter = 0;
  float constant = 0;
  Combine combine = Combine::sum;  ///< Of a reduction.
  int layer = 0;
  Format accumulator = kFloat32;  ///< Of a sum. If it is float32, the mapping may choose another.
};

/// Tensors, and the ops that make them in an order in which they can run. Each tensor is written
/// once. A variable is written by an element-wise op, after all that need its old value.
struct Graph {
  std::vector<std::string> layers;
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
};

}  // namespace wafersim

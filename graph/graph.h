#pragma once

#include <string>
#include <vector>

#include "pe/expression.h"
#include "pe/tensor.h"

namespace wafersim {

/// One operation, over an index space. It makes one tensor.
struct Op {
  enum class Kind : uint8_t {
    contract,     ///< Sums products of two inputs over the axes that the output lacks.
    elementwise,  ///< One function. The output has all the axes of the space, in order.
    reduce,       ///< Joins one input over the axes that the output lacks.
    reshape,      ///< The same elements in the same order. The input names no axes.
  };

  Kind kind = Kind::elementwise;
  Shape space;
  std::vector<Access> inputs;
  Access output;
};

/// Tensors, and the ops that make them in an order in which they can run.
struct Graph {
  std::vector<std::string> layers;
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
};

}  // namespace wafersim

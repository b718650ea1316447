#pragma once

#include <string>
#include <vector>

#include "pe/expression.h"
#include "pe/tensor.h"

namespace wafersim {

/// A summed axis that is spread over a line of PEs, `size` indices to each.
struct SumBlocks {
  int axis = 0;
  int64_t size = 0;
};

/// An operation on whole tensors, over an index space.
///
/// A contraction or reduction joins values in float32, in an order that the mapping fixes. Within
/// a block it starts from the identity and goes through the summed axes in row-major order. The
/// first block's result then takes in the others in ascending order. With two entries in `order`,
/// each block of the first is itself joined from blocks of the second. Only the total is rounded
/// to the output's format.
struct Primitive {
  enum class Kind : uint8_t {
    contract,  ///< Sums products of two inputs over the axes that the output lacks.
    map,       ///< Computes `expression`. Each output has all the axes of the space, in order.
    reduce,    ///< Joins one input by `combine` over the axes that the output lacks.
    move,      ///< Gives the same elements, in the same order, the output's shape: the space.
  };

  Kind kind = Kind::map;
  Shape space;
  std::vector<Access> inputs;  ///< The input of a move names no axes.
  std::vector<Access> outputs;
  Expression expression;
  Combine combine = Combine::sum;
  std::vector<SumBlocks> order;
  int layer = 0;
};

/// What one step computes. A variable may be written once, by a map, after all that need its old
/// value; every other tensor is written once, before it is read.
struct Dataflow {
  std::vector<std::string> layers;
  std::vector<Tensor> tensors;  ///< One that no primitive names takes no memory.
  std::vector<Primitive> primitives;
};

/// The values of a dataflow's tensors, by id.
using TensorValues = std::vector<std::vector<float>>;

}  // namespace wafersim

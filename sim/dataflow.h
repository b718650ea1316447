#pragma once

#include <string>
#include <vector>

#include "pe/expression.h"
#include "pe/tensor.h"

namespace wafersim {

/// A summed axis that is cut every `size` indices, counted from the start of the enclosing block.
struct SumCut {
  int axis = 0;
  int64_t size = 0;
};

/// Cuts a sum into blocks, which follow each other with the first cut slowest. They may differ in
/// size, where a cut does not divide its axis.
struct SumLevel {
  std::vector<SumCut> cuts;
  /// The first block's result takes in the others in ascending order: a chain. With a `group`,
  /// only so many neighbours make a chain, then so many of those chains do, until one is left.
  int group = 0;
  /// In place of that, each block goes on from the sum of those before it. Only the last level may.
  bool carries_on = false;
};

/// An operation on whole tensors, over an index space.
///
/// A sum joins its values in an order that the mapping fixes. Each level of `order` cuts the blocks
/// of the one before it. Within the smallest block the sum starts from the identity and goes
/// through the summed axes in row-major order, rounding each running sum to `sum_format`; a result
/// of -0 then becomes +0. Blocks are joined in float32, unless it `rounds_joins`, and the total is
/// rounded to the output's format.
struct Primitive {
  enum class Kind : uint8_t {
    contract,  ///< Sums products of two inputs over the axes that the output lacks.
    map,       ///< Computes `expression`. Each output has all the axes of the space, in order.
    reduce,    ///< Joins one input by `combine` over the axes that the output lacks.
    move,      ///< Gives the same elements, in the same order, the output's shape: the space.
    /// Sums the second input over the axes that the output lacks, but only at the places whose
    /// index along `index_axis` equals the first input, which is float32 and lacks that axis. It is
    /// a gather if that axis is summed, and a scatter if it is kept. Neither input has windows.
    lookup,
  };

  Kind kind = Kind::map;
  Shape space;
  std::vector<Access> inputs;  ///< The input of a move names no axes.
  std::vector<Access> outputs;
  Expression expression;
  Combine combine = Combine::sum;
  int index_axis = 0;
  std::vector<SumLevel> order;
  Format sum_format = kFloat32;
  /// The workload has chosen `sum_format`, for the joins of blocks too. A mapping must keep both.
  bool rounds_joins = false;
  int layer = 0;
  bool is_repeat = false;  ///< It makes again what was not kept, so its faults are counted already.
  /// Over the space of a contraction that the mapping has made sparse: the terms that are worked
  /// out. The others are left out of the sums, so no infinity meets their 0.
  SparsityMask performed;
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

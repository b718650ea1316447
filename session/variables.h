#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "graph/step/step_graph.h"

namespace wafersim {

/// A weight, or one slot of the optimizer's state for a weight, with its values.
struct Variable {
  /// A given value that is too large or too small for the format.
  struct Lost {
    int64_t place = 0;
    float value = 0;

    bool is_too_large() const { return std::abs(value) > 1; }
  };

  std::string layer;
  std::string weight;
  std::string slot;  ///< Empty for the weight itself.
  Shape shape;
  Format format;
  std::vector<float> values;
  SparsityMask mask;
  std::vector<Lost> lost;  ///< By the last `assign`.

  static Variable initial(const StepGraph& step, const StepGraph::Variable& variable,
                          uint64_t seed);

  bool is_weight() const { return slot.empty(); }
  /// Takes as many values as the shape has, rounds them to the format, and masks them.
  void assign(std::vector<float> given);
};

/// The digest of the weights' bits: each weight in turn, in row-major order and little-endian.
std::string weights_sha256(std::span<const Variable> variables);

}  // namespace wafersim

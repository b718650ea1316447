#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/setting.h"
#include "graph/layers/layer.h"

// For layers that are made of several dense products, such as attention.

namespace wafersim {

/// One such product: the places of its weights among the layer's.
struct Projection {
  size_t kernel = 0;
  std::optional<size_t> bias;
  int stacked = 0;  ///< 1 if the weights start with an axis of experts, and 0 otherwise.

  /// Multiplies the last `summed` axes of `x` into the kernel. The axis before them picks the
  /// expert, if there are any.
  ops::Value operator()(std::span<const ops::Value> weights, const ops::Value& x,
                        int summed = 1) const;
};

struct ProjectionShape {
  int64_t rows = 1;  ///< How often each sample uses it.
  Shape inputs;
  Shape outputs;
  bool use_bias = true;
  std::optional<int64_t> experts;
};

/// Gives a layer `<name>/kernel`, `<name>/bias` and their flops. They start as in Keras, unless the
/// `arguments`, which may be null, have something to say about kernels or biases.
Projection add_projection(Layer& layer, const std::string& name, const ProjectionShape& shape,
                          Section* arguments);

/// Counts the product of these numbers. A count that is past the limit never overflows.
void add_multiply_adds(Layer& layer, const Shape& factors);

/// Refuses an input that is not [tokens, width].
void require_tokens(Section& arguments, const Shape& input);

}  // namespace wafersim

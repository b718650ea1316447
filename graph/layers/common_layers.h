#pragma once

#include <optional>

#include "graph/activations.h"
#include "graph/layers/layer.h"

// Layers for code that assembles a model itself. Weights start as in Keras.

namespace wafersim {

Layer dense_layer(const Shape& input, int64_t units, bool use_bias = true,
                  Activation activation = nullptr);

Layer dropout_layer(const Shape& input, double rate, std::optional<int> seed = {});

/// Sums any number of inputs, which broadcast to this shape.
Layer add_layer(const Shape& output);

}  // namespace wafersim

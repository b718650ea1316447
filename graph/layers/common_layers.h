#pragma once

#include <optional>

#include "graph/layers/activations.h"
#include "graph/layers/layer.h"

// Layers for code that assembles a model itself. Weights start as in Keras.

namespace wafersim {

Layer dense_layer(const Shape& input, int64_t units, bool use_bias = true,
                  Activation activation = nullptr);

Layer dropout_layer(const Shape& input, double rate, std::optional<int> seed = {});

/// The same as a part of another layer, which may have only one such part.
ops::Value apply_dropout(const ops::Value& x, const LayerCall& call, double rate,
                         std::optional<int> seed = {});
/// Which of the step's random streams a layer draws from.
int random_stream(const LayerCall& call, std::optional<int> seed);
double read_dropout_rate(const Setting& setting);
/// The key `seed`.
std::optional<int> read_dropout_seed(Section& arguments);

/// Sums any number of inputs, which broadcast to this shape.
Layer add_layer(const Shape& output);

}  // namespace wafersim

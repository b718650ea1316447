#pragma once

#include "graph/layers/layer.h"

// Layers that only the two ends of a transformer have. All but the first read [tokens, width].

namespace wafersim {

/// A token for each square patch of an image, with the weights of a convolution.
Layer patches_layer(const Shape& image, int64_t patch, int64_t width);

/// Puts a learned token before the others.
Layer class_token_layer(const Shape& input);

/// Adds the first entry of a table of embeddings to every token.
Layer first_entry_layer(const Shape& input, int64_t entries);

/// The token at a fixed position.
Layer one_token_layer(const Shape& input, int64_t position);

/// The tokens at the `count` positions that its second input gives.
Layer some_tokens_layer(const Shape& input, int64_t count);

/// Adds fixed sines and cosines of each token's position.
Layer sinusoid_layer(const Shape& input);

Layer scaling_layer(const Shape& input, double factor);

/// Keeps its elements within ±`cap`, by a tanh.
Layer capping_layer(const Shape& input, double cap);

Layer transposing_layer(const Shape& input);

}  // namespace wafersim

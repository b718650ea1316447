#pragma once

#include <vector>

#include "graph/model.h"

// The host can send its rows in any shape and order, so the chip's work starts after the reshapes
// and permutes through which all of an input goes first.

namespace wafersim {

/// The input, and then those layers.
std::vector<ModelNode> with_host_layers(const Model& model, int input);

/// Whole rows of an input, as those layers give them.
std::vector<float> through_host_layers(const Model& model, int input, std::vector<float> rows);

}  // namespace wafersim

#pragma once

#include <vector>

#include "graph/model/model.h"

// The host can send its rows in any shape and order, so the chip's work starts after the reshapes
// and permutes through which all of an input goes first.

namespace wafersim {

/// An input, and then those layers.
using HostChain = std::vector<ModelNode>;

/// One for each input.
std::vector<HostChain> host_chains(const Model& model);

/// Whole rows of an input, as those layers give them.
std::vector<float> through_host_layers(const Model& model, const HostChain& chain,
                                       std::vector<float> rows);

}  // namespace wafersim

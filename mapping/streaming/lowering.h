#pragma once

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// How finely weight streaming spreads its tensors.
struct StreamingPlan {
  Size most_tiles;
  int64_t least_features = 1;  ///< For each column; more if the tensor would be too wide.
  int64_t samples = 1;         ///< For each row.
  int64_t scratch_bytes = 0;   ///< For the pieces that a product works on, on each PE.

  int64_t feature_block(int64_t features) const {
    return std::max(least_features, ceil_div(features, most_tiles.width));
  }
};

/// Gives all layers the same rectangle in turn, with features along x and samples along y. Weights
/// stay in the store: they stream up the columns whenever they are needed, and their gradients
/// come back down.
Program lower_to_weight_streaming(const Dataflow& dataflow, const StreamingPlan& plan,
                                  const PeSpec& pe);

}  // namespace wafersim

#pragma once

#include <optional>
#include <vector>

#include "sim/dataflow.h"

namespace wafersim {

/// The layers that share a rectangle: one with a product, and the element-wise work around it. The
/// product's inputs are spread along x and its outputs along y, so the forward pass, the backward
/// pass and the update all find a weight on the same PE.
struct Stage {
  int main_layer = 0;
  int64_t x_extent = 1;
  int64_t y_extent = 1;
};

/// Where a primitive runs, and which axes of its space are the stage's x and y.
struct StagedPrimitive {
  int stage = 0;
  std::optional<int> x_axis;
  std::optional<int> y_axis;
};

struct Staging {
  std::vector<Stage> stages;
  std::vector<StagedPrimitive> primitives;
};

Staging split_into_stages(const Dataflow& dataflow);

}  // namespace wafersim

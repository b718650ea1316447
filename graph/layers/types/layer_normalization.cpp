#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/token_layers.h"
#include "graph/limits.h"
#include "graph/ops/normalize.h"
#include "graph/ops/ops.h"

namespace wafersim {
Layer normalization_layer(const Shape& input, LayerNormalization how) {
  if (how.axes.empty()) how.axes = {static_cast<int>(input.size())};
  Shape normalized;
  ops::Normalization normalization{.centred = !how.rms, .epsilon = how.epsilon};
  for (int axis = 0; axis <= std::ssize(input); ++axis) {
    if (std::ranges::count(how.axes, axis) > 0) {
      normalized.push_back(input[axis - 1]);
    } else {
      normalization.kept.push_back(axis);
    }
  }

  Layer layer{.output_shape = input};
  if (how.scale) layer.weights.push_back({how.rms ? "scale" : "gamma", normalized, kOnes});
  if (how.center) layer.weights.push_back({"beta", normalized});
  layer.apply = [=](const LayerCall& call) {
    ops::Value y = normalize(call.input(), normalization, call.policy.master);
    if (how.scale) y = y * spread(call.weights.front(), y.shape, how.axes);
    if (how.center) y = y + spread(call.weights.back(), y.shape, how.axes);
    return LayerOutput{y};
  };
  return layer;
}

namespace {

Layer read_layer_normalization(Section& arguments, const Shape& input) {
  Layer layer =
      normalization_layer(input, {.epsilon = arguments.number("epsilon", 1e-3, 0, kLargestFloat),
                                  .scale = arguments.boolean("scale", true),
                                  .center = arguments.boolean("center", true),
                                  .axes = read_axes(arguments, input)});
  // Keras takes the arguments of a weight that the layer lacks.
  for (const char* name : {"gamma", "beta"}) {
    const auto weight = std::ranges::find(layer.weights, name, &LayerWeight::name);
    if (weight == layer.weights.end()) {
      read_weight(arguments, {name, {1}});
    } else {
      *weight = read_weight(arguments, *weight);
    }
  }
  return layer;
}

Layer read_rms_normalization(Section& arguments, const Shape& input) {
  Layer layer =
      normalization_layer(input, {.epsilon = arguments.number("epsilon", 1e-6, 0, kLargestFloat),
                                  .rms = true,
                                  .scale = arguments.boolean("scale", true),
                                  .axes = read_axes(arguments, input)});
  for (LayerWeight& scale : layer.weights) scale = read_weight(arguments, scale);
  return layer;
}

}  // namespace

std::vector<LayerType> layer_normalization_layers() {
  return {{"layer_normalization",
           unary<read_layer_normalization>,
           {"LayerNormalization",
            R"({"axis": -1, "epsilon": 0.001, "center": true, "scale": true})", KerasMask::kept}},
          {"rms_normalization",
           unary<read_rms_normalization>,
           {"RMSNormalization", R"({"axis": -1, "epsilon": 1e-6})"}}};
}

}  // namespace wafersim

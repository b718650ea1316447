#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_types.h"
#include "graph/layers/token_layers.h"
#include "graph/limits.h"
#include "graph/ops/normalize.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// The key `axis`: one, or a list.
std::vector<int> read_axes(Section& arguments, const Shape& input) {
  const auto given = arguments.find("axis");
  if (!given || !given->is_list()) return {read_axis(arguments, input)};
  std::vector<int> axes;
  for (const Setting& item : given->items()) axes.push_back(read_axis(item, input));
  std::ranges::sort(axes);
  if (axes.empty() || std::ranges::adjacent_find(axes) != axes.end()) {
    given->refuse("the list is empty or repeats an axis", "name each axis once, as in [-2, -1]");
  }
  return axes;
}

}  // namespace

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
                                  .axes = read_axes(arguments, input)});
  layer.weights[0] = read_weight(arguments, layer.weights[0]);
  return layer;
}

}  // namespace wafersim

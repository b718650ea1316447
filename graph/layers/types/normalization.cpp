#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer read_normalization(Section& arguments, const Shape& input) {
  constexpr double kLeastDeviation = 1e-7;
  constexpr auto kUse = LayerWeight::Use::state;
  const auto given = arguments.find("axis");
  const bool one_for_all = given && given->is_list() && given->items().empty();
  const std::vector<int> axes = one_for_all ? std::vector<int>() : read_axes(arguments, input);
  const bool inverts = arguments.boolean("invert", false);
  Shape shape;
  for (const int axis : axes) shape.push_back(input[axis - 1]);

  const auto apply = [=](const LayerCall& call) {
    const ops::Value& x = call.input();
    const auto seen = [&](const ops::Value& statistic) {
      return spread(cast(statistic, x.format()), x.shape, axes);
    };
    const ops::Value mean = seen(call.weights[0]);
    const ops::Value deviation = seen(maximum(sqrt(call.weights[1]), kLeastDeviation));
    return LayerOutput{inverts ? mean + x * deviation : (x - mean) / deviation};
  };
  // Keras counts the samples that it has seen among the weights.
  return {.output_shape = input,
          .weights = {read_weight(arguments, {"mean", shape, {}, kUse}),
                      read_weight(arguments, {"variance", shape, {.centre = 1}, kUse}),
                      {"count", {}, {}, kUse}},
          .apply = apply};
}

}  // namespace

std::vector<LayerType> normalization_layers() {
  return {{"normalization", unary<read_normalization>}};
}

}  // namespace wafersim

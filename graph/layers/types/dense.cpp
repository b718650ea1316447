#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer dense_layer(const Shape& input, int64_t units, bool use_bias, Activation activation) {
  const Shape kernel{input.back(), units};
  Layer layer{.output_shape = input,
              .weights = {{"kernel", kernel, glorot_uniform(kernel)}},
              .flops_per_sample = 2 * element_count(input) * units};
  if (use_bias) layer.weights.push_back({"bias", {units}});
  layer.output_shape.back() = units;
  layer.apply = [=](const LayerCall& call) {
    ops::Value sum = matmul(call.input(), call.weights[0]);
    if (use_bias) sum = sum + call.weights[1];
    return activation ? activation(sum, call.policy) : LayerOutput{sum};
  };
  return layer;
}

namespace {

Layer read_dense(Section& arguments, const Shape& input) {
  const int64_t units = arguments.require("units").integer(1, kMaxUnits);
  const bool use_bias = arguments.boolean("use_bias", true);
  Layer layer = dense_layer(input, units, use_bias, read_optional_activation(arguments));
  layer.weights[0] = read_weight(arguments, layer.weights[0]);
  const LayerWeight bias = read_weight(arguments, {"bias", {units}});
  if (use_bias) layer.weights[1] = bias;
  return layer;
}

}  // namespace

std::vector<LayerType> dense_layers() {
  return {{"dense",
           unary<read_dense>,
           {"Dense", R"({"units": null, "use_bias": true})", KerasMask::kept}}};
}

}  // namespace wafersim

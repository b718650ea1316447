#include "graph/activations.h"
#include "graph/layers/layer_types.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer read_dense(Section& arguments, const Shape& input) {
  const int64_t units = arguments.require("units").integer(1, kMaxUnits);
  const bool use_bias = arguments.boolean("use_bias", true);
  const auto named = arguments.find("activation");
  const Activation activation = named ? read_activation(*named) : nullptr;
  const auto weight = [&](const std::string& name, const Shape& shape, Initializer fallback) {
    const auto given = arguments.find(name + "_initializer");
    return LayerWeight{name, shape, given ? read_initializer(*given, shape) : fallback};
  };

  const Shape kernel{input.back(), units};
  Layer layer{
      .output_shape = input,
      .weights = {weight("kernel", kernel, glorot_uniform(kernel)), weight("bias", {units}, {})},
      .flops_per_sample = 2 * element_count(input) * units};
  if (!use_bias) layer.weights.pop_back();
  layer.output_shape.back() = units;
  layer.apply = [=](const LayerCall& call) {
    ops::Value sum = matmul(call.input, call.weights[0]);
    if (use_bias) sum = sum + call.weights[1];
    return activation ? activation(sum, call.policy) : LayerOutput{sum};
  };
  return layer;
}

}  // namespace wafersim

#include "graph/activations.h"
#include "graph/layers/layer_types.h"

namespace wafersim {

Layer read_activation_layer(Section& arguments, const Shape& input) {
  const Activation activation = read_activation(arguments.require("activation"));
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return activation(call.input(), call.policy); }};
}

}  // namespace wafersim

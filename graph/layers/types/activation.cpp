#include "graph/layers/activations.h"
#include "graph/layers/layer_type.h"

namespace wafersim {
namespace {

Layer read_activation_layer(Section& arguments, const Shape& input) {
  const Activation activation = read_activation(arguments.require("activation"));
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return activation(call.input(), call.policy); }};
}

}  // namespace

std::vector<LayerType> activation_layers() {
  return {{"activation", unary<read_activation_layer>, {"Activation", "{}", KerasMask::kept}}};
}

}  // namespace wafersim

#include "graph/layers/activations.h"
#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"

namespace wafersim {
namespace {

Layer read_softmax(Section& arguments, const Shape& input) {
  const int axis = read_axis(arguments, input);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return apply_softmax(call.input(), axis, call.policy);
          }};
}

}  // namespace

std::vector<LayerType> softmax_layers() { return {{"softmax", unary<read_softmax>}}; }

}  // namespace wafersim

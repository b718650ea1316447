#include "graph/layers/activations.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

Layer read_leaky_relu(Section& arguments, const Shape& input) {
  // Keras 2 calls the slope `alpha`.
  const double alpha = arguments.number("alpha", 0.3, 0, kLargestFloat);
  const double slope = arguments.number("negative_slope", alpha, 0, kLargestFloat);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return LayerOutput{leaky_relu(call.input(), slope)};
          }};
}

}  // namespace

std::vector<LayerType> leaky_relu_layers() {
  return {{"leaky_re_lu", unary<read_leaky_relu>, {}, /*alias=*/"leaky_relu"}};
}

}  // namespace wafersim

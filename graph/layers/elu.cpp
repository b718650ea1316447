#include "graph/activations.h"
#include "graph/layers/layer_types.h"
#include "graph/limits.h"

namespace wafersim {

Layer read_elu(Section& arguments, const Shape& input) {
  const double alpha = arguments.number("alpha", 1, 0, kLargestFloat);
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return LayerOutput{elu(call.input(), alpha)}; }};
}

}  // namespace wafersim

#include "graph/layers/activations.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

Layer read_elu(Section& arguments, const Shape& input) {
  const double alpha = arguments.number("alpha", 1, 0, kLargestFloat);
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return LayerOutput{elu(call.input(), alpha)}; }};
}

}  // namespace

std::vector<LayerType> elu_layers() {
  return {{"elu", unary<read_elu>, {"ELU", R"({"alpha": 1})", KerasMask::kept}}};
}

}  // namespace wafersim

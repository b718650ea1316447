#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer read_prelu(Section& arguments, const Shape& input) {
  Shape slopes = input;
  if (const auto shared = arguments.find("shared_axes")) {
    for (const Setting& axis : shared->is_list() ? shared->items() : std::vector{*shared}) {
      slopes[read_axis(axis, input) - 1] = 1;
    }
  }
  return {.output_shape = input,
          .weights = {read_weight(arguments, {"alpha", slopes})},
          .apply = [](const LayerCall& call) {
            const ops::Value& x = call.input();
            return LayerOutput{maximum(x, 0) + call.weights[0] * minimum(x, 0)};
          }};
}

}  // namespace

std::vector<LayerType> prelu_layers() {
  return {{"p_re_lu",
           unary<read_prelu>,
           {"PReLU", R"({"shared_axes": null})", KerasMask::kept},
           /*alias=*/"prelu"}};
}

}  // namespace wafersim

#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer read_relu(Section& arguments, const Shape& input) {
  const double max_value = arguments.number("max_value", kLargestFloat, 0, kLargestFloat);
  const double slope = arguments.number("negative_slope", 0, 0, kLargestFloat);
  const double threshold = arguments.number("threshold", 0, 0, kLargestFloat);

  const auto apply = [=](const LayerCall& call) {
    const ops::Value& x = call.input();
    const ops::Value y = slope == 0 && threshold == 0
                             ? maximum(x, 0)
                             : select(less(threshold, x), x, slope * (x - threshold));
    return LayerOutput{max_value < kLargestFloat ? minimum(y, max_value) : y};
  };
  return {.output_shape = input, .apply = apply};
}

}  // namespace

std::vector<LayerType> relu_layers() {
  return {{"re_lu",
           unary<read_relu>,
           {"ReLU", R"({"max_value": null, "negative_slope": 0, "threshold": 0})", KerasMask::kept},
           /*alias=*/"relu"}};
}

}  // namespace wafersim

#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/composed.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

Layer read_local_response_normalization(Section& arguments, const Shape& input) {
  const int64_t size = arguments.require("size").integer(1, kMaxUnits);
  const double alpha = arguments.number("alpha", 1e-4, 0, kLargestFloat);
  const double beta = arguments.number("beta", 0.75, 0, kLargestFloat);
  const double bias = arguments.number("bias", 1, 0, kLargestFloat);

  const auto apply = [=](const LayerCall& call) {
    const ops::Value x = cast(call.input(), call.policy.master);
    const std::vector<int> axes = all_axes(x.shape);
    Shape space = x.shape;
    space.push_back(size);
    const Window neighbours{.axis = x.rank() - 1, .tap = x.rank(), .offset = -((size - 1) / 2)};
    const ops::Value squares = reduce(Combine::sum, slide(x * x, space, axes, {neighbours}), axes);
    const ops::Value divisor =
        ops::power(bias + squares * (alpha / static_cast<double>(size)), beta);
    return LayerOutput{cast(x / divisor, call.policy.compute)};
  };
  return {.output_shape = input, .apply = apply};
}

}  // namespace

std::vector<LayerType> local_response_normalization_layers() {
  return {{"local_response_normalization", unary<read_local_response_normalization>}};
}

}  // namespace wafersim

#include "graph/layers/convolution.h"

#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

Layer read_convolution(Section& arguments, const Shape& input) {
  const int64_t filters = arguments.require("filters").integer(1, kMaxUnits);
  const int64_t groups = read_groups(arguments, input.back(), filters);
  const Sliding sliding = read_convolution_windows(arguments, input);
  const Shape kernel = sliding.kernel_shape({input.back() / groups, filters});
  const Shape output = sliding.output_shape(filters);
  return with_bias_and_activation(
      arguments, {.output_shape = output,
                  .weights = {read_kernel_weight(arguments, "kernel", kernel)},
                  .flops_per_sample = convolution_flops(output, kernel),
                  .apply = [=](const LayerCall& call) {
                    return LayerOutput{convolve(call.input(), call.weights[0], sliding, groups)};
                  }});
}

}  // namespace

std::vector<LayerType> convolution_layers() {
  return {{"conv1d", spatial<1, read_convolution>}, {"conv2d", spatial<2, read_convolution>}};
}

}  // namespace wafersim

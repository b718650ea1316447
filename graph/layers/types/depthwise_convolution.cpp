#include "graph/layers/convolution.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

Layer read_depthwise_part(Section& arguments, const Shape& input, std::string kernel_name) {
  const int64_t multiplier = arguments.integer("depth_multiplier", 1, 1, kMaxUnits);
  const Sliding sliding = read_convolution_windows(arguments, input);
  const Shape kernel = sliding.kernel_shape({input.back(), multiplier});
  const Shape output = sliding.output_shape(input.back() * multiplier);
  return {.output_shape = output,
          .weights = {read_kernel_weight(arguments, std::move(kernel_name), kernel, "depthwise")},
          .flops_per_sample = convolution_flops(output, kernel),
          .apply = [=](const LayerCall& call) {
            return LayerOutput{convolve_depthwise(call.input(), call.weights[0], sliding)};
          }};
}

Layer read_depthwise_convolution(Section& arguments, const Shape& input) {
  return with_bias_and_activation(arguments, read_depthwise_part(arguments, input, "kernel"));
}

Layer read_separable_convolution(Section& arguments, const Shape& input) {
  const int64_t filters = arguments.require("filters").integer(1, kMaxUnits);
  Layer layer = read_depthwise_part(arguments, input, "depthwise_kernel");

  Sliding pointwise;
  for (size_t i = 0; i + 1 < input.size(); ++i) pointwise.axes.push_back({layer.output_shape[i]});
  const Shape kernel = pointwise.kernel_shape({layer.output_shape.back(), filters});
  layer.output_shape.back() = filters;
  layer.weights.push_back(read_kernel_weight(arguments, "pointwise_kernel", kernel, "pointwise"));
  layer.flops_per_sample += convolution_flops(layer.output_shape, kernel);
  layer.apply = [=, depthwise = std::move(layer.apply)](const LayerCall& call) {
    return LayerOutput{convolve(depthwise(call).value, call.weights[1], pointwise)};
  };
  return with_bias_and_activation(arguments, std::move(layer));
}

}  // namespace

std::vector<LayerType> depthwise_convolution_layers() {
  return {{"depthwise_conv1d", spatial<1, read_depthwise_convolution>},
          {"depthwise_conv2d", spatial<2, read_depthwise_convolution>},
          {"separable_conv1d", spatial<1, read_separable_convolution>},
          {"separable_conv2d", spatial<2, read_separable_convolution>}};
}

}  // namespace wafersim

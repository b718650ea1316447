#include <fmt/core.h>

#include <algorithm>

#include "graph/layers/convolution.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// Place i of the input and tap j add to place stride * i + dilation * j of a full output, of which
/// `same` padding cuts off both ends.
SlidingAxis transposed_axis(int64_t extent, int64_t taps, int64_t stride, int64_t dilation,
                            Padding padding, std::optional<int64_t> output_padding) {
  const int64_t reach = (taps - 1) * dilation + 1;
  const int64_t usual = padding == Padding::same ? stride : std::max(reach, stride);
  const int64_t least = padding == Padding::same ? reach % 2 : reach;
  // From the input's last place on.
  const int64_t tail = output_padding ? least + *output_padding : usual;
  return {.places = (extent - 1) * stride + tail,
          .taps = taps,
          .dilation = -dilation,
          .offset = std::max<int64_t>(reach - tail, 0) / 2,
          .divisor = stride};
}

Sliding read_transposed_windows(Section& arguments, const Shape& input) {
  const Shape taps = read_sizes(arguments.require("kernel_size"), input);
  const Shape strides = read_sizes(arguments, "strides", input, 1);
  const Shape dilations = read_sizes(arguments, "dilation_rate", input, 1);
  const Padding padding = read_padding(arguments, /*may_be_causal=*/false);
  const auto given = arguments.find("output_padding");

  Sliding sliding;
  for (size_t i = 0; i < taps.size(); ++i) {
    const auto extra = given ? std::optional(read_sizes(*given, input, 0)[i]) : std::nullopt;
    if (extra >= strides[i]) {
      given->refuse(
          fmt::format("an output padding of {} is not below the stride of {}", *extra, strides[i]),
          "use a smaller one, or leave it out");
    }
    sliding.axes.push_back(
        transposed_axis(input[i], taps[i], strides[i], dilations[i], padding, extra));
    if (sliding.axes.back().places == 0) given->refuse("the output would be empty", "leave it out");
  }
  return sliding;
}

/// With a kernel of shape [taps..., filters / groups, channels]. The groups have an axis of their
/// own in the result, unless there is only one.
ops::Value convolve_transposed(const ops::Value& x, const ops::Value& kernel,
                               const Sliding& sliding, int64_t groups) {
  SlidingSpace space(x.shape[0], sliding, x.shape.back() / groups);
  const int64_t filters = kernel.shape[kernel.rank() - 2];
  if (groups == 1) {
    const int filter = space.add(filters);
    return contract(space.samples(x, {space.summed()}),
                    space.kernel(kernel, {filter, space.summed()}), space.places_and({filter}));
  }
  const int group = space.add(groups);
  const int filter = space.add(filters);
  return contract(space.samples(split_last(x, groups), {group, space.summed()}),
                  space.kernel(split_last(kernel, groups), {filter, group, space.summed()}),
                  space.places_and({group, filter}));
}

Layer read_transposed_convolution(Section& arguments, const Shape& input) {
  const int64_t filters = arguments.require("filters").integer(1, kMaxUnits);
  const Sliding sliding = read_transposed_windows(arguments, input);
  const int64_t groups = read_groups(arguments, input.back(), filters);
  const Shape kernel = sliding.kernel_shape({filters / groups, input.back()});
  const auto apply = [=](const LayerCall& call) {
    return LayerOutput{reshape(convolve_transposed(call.input(), call.weights[0], sliding, groups),
                               call.batch_of(sliding.output_shape(filters)))};
  };
  return with_bias_and_activation(arguments,
                                  {.output_shape = sliding.output_shape(filters),
                                   .weights = {read_kernel_weight(arguments, "kernel", kernel)},
                                   .flops_per_sample = convolution_flops(input, kernel),
                                   .apply = apply});
}

}  // namespace

std::vector<LayerType> transposed_convolution_layers() {
  return {{"conv1d_transpose", spatial<1, read_transposed_convolution>},
          {"conv2d_transpose", spatial<2, read_transposed_convolution>}};
}

}  // namespace wafersim

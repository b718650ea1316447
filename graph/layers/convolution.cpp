#include "graph/layers/convolution.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;

Shape batch_of(const Value& x, Shape sample) {
  sample.insert(sample.begin(), x.shape[0]);
  return sample;
}

Value convolve_groups(const Value& x, const Value& kernel, const Sliding& sliding, int64_t groups) {
  SlidingSpace space(x.shape[0], sliding, x.shape.back() / groups);
  const int group = space.add(groups);
  const int filter = space.add(kernel.shape.back() / groups);
  const Value sums =
      contract(space.samples(split_last(x, groups), {group, space.summed()}),
               space.kernel(split_last(kernel, groups), {space.summed(), group, filter}),
               space.places_and({group, filter}));
  return reshape(sums, batch_of(x, sliding.output_shape(kernel.shape.back())));
}

}  // namespace

Sliding read_convolution_windows(Section& arguments, const Shape& input) {
  const Shape taps = read_sizes(arguments.require("kernel_size"), input);
  const Shape strides = read_sizes(arguments, "strides", input, 1);
  const Shape dilations = read_sizes(arguments, "dilation_rate", input, 1);
  return place_windows(arguments, input, taps, strides, dilations,
                       /*may_be_causal=*/taps.size() == 1);
}

LayerWeight read_kernel_weight(Section& arguments, std::string name, const Shape& shape,
                               std::string_view stem) {
  refuse_above(kMaxWeightElements, size_of(shape), "elements in a weight", arguments.setting());
  return read_weight(arguments, {std::move(name), shape, glorot_uniform(shape)}, stem);
}

int64_t convolution_flops(const Shape& sample, const Shape& kernel) {
  const double places = size_of({sample.begin(), sample.end() - 1});
  return static_cast<int64_t>(std::min<double>(2 * places * size_of(kernel), kMaxStepWork));
}

int64_t read_groups(Section& arguments, int64_t channels, int64_t filters) {
  const int64_t groups = arguments.integer("groups", 1, 1, kMaxUnits);
  if (channels % groups != 0 || filters % groups != 0) {
    refuse_at(arguments, "groups",
              fmt::format("{} groups do not divide the {} channels and the {} filters evenly",
                          groups, channels, filters),
              "use a number that divides both");
  }
  return groups;
}

Value split_last(const Value& x, int64_t groups) {
  Shape shape = x.shape;
  shape.back() /= groups;
  shape.insert(shape.end() - 1, groups);
  return reshape(x, shape);
}

Value convolve(const Value& x, const Value& kernel, const Sliding& sliding, int64_t groups) {
  if (groups > 1) return convolve_groups(x, kernel, sliding, groups);
  SlidingSpace space(x.shape[0], sliding, x.shape.back());
  const int filter = space.add(kernel.shape.back());
  return contract(space.samples(x, {space.summed()}),
                  space.kernel(kernel, {space.summed(), filter}), space.places_and({filter}));
}

Value convolve_depthwise(const Value& x, const Value& kernel, const Sliding& sliding) {
  // A multiplier of 1 is summed away, which saves the reshape.
  const int64_t multiplier = kernel.shape.back();
  SlidingSpace space(x.shape[0], sliding, multiplier == 1 ? std::optional(1) : std::nullopt);
  std::vector<int> kept{space.add(x.shape.back())};
  const int copy = multiplier == 1 ? space.summed() : kept.emplace_back(space.add(multiplier));
  const Value sums = contract(space.samples(x, {kept[0]}), space.kernel(kernel, {kept[0], copy}),
                              space.places_and(kept));
  return reshape(sums, batch_of(x, sliding.output_shape(x.shape.back() * multiplier)));
}

Layer with_bias_and_activation(Section& arguments, Layer layer) {
  const bool use_bias = arguments.boolean("use_bias", true);
  const Activation activation = read_optional_activation(arguments);
  const LayerWeight bias = read_weight(arguments, {"bias", {layer.output_shape.back()}});
  if (use_bias) layer.weights.push_back(bias);
  layer.apply = [=, products = std::move(layer.apply)](const LayerCall& call) {
    Value sum = products(call).value;
    if (use_bias) sum = sum + call.weights.back();
    return activation ? activation(sum, call.policy) : LayerOutput{sum};
  };
  return layer;
}

}  // namespace wafersim

#include "graph/layers/layer_type.h"
#include "graph/layers/sliding.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

using ops::Value;

/// Joins all but the `kept` axes of a view. The first of those is the batch, the last the channels.
using Pool = Value (*)(const Value& terms, const std::vector<int>& kept);

Value pooled_maximum(const Value& terms, const std::vector<int>& kept) {
  return reduce(Combine::maximum, terms, kept);
}

/// As in Keras, padding does not count. A sum stays in float32 until it is divided, so that it
/// cannot overflow.
Value pooled_mean(const Value& terms, const std::vector<int>& kept) {
  const auto inside = where_inside(terms);
  const auto shares = inside ? std::optional(1 / sum_over_taps(*inside)) : std::nullopt;
  const Value sums = reduce(Combine::sum, terms, kept, kFloat32);
  const int64_t count = element_count(terms.shape) / element_count(sums.shape);
  return cast(shares ? sums * *shares : sums * (1 / static_cast<double>(count)), terms.format());
}

Layer read_pooling(Section& arguments, const Shape& input, Pool pool) {
  const Shape taps = read_sizes(arguments, "pool_size", input, 2);
  const auto given = arguments.find("strides");
  const Shape strides = given ? read_sizes(*given, input) : taps;
  const Shape dilations = read_sizes(arguments, "dilation_rate", input, 1);
  const Sliding sliding =
      place_windows(arguments, input, taps, strides, dilations, /*may_be_causal=*/false);
  return {.output_shape = sliding.output_shape(input.back()), .apply = [=](const LayerCall& call) {
            const Value& x = call.input();
            SlidingSpace space(x.shape[0], sliding);
            const int channel = space.add(x.shape.back());
            return LayerOutput{pool(space.samples(x, {channel}), space.places_and({channel}))};
          }};
}

Layer read_global_pooling(Section& arguments, const Shape& input, Pool pool) {
  Shape output(arguments.boolean("keepdims", false) ? input.size() : 1, 1);
  output.back() = input.back();
  return {.output_shape = output, .apply = [=](const LayerCall& call) {
            const Value& x = call.input();
            return LayerOutput{reshape(pool(x, {0, x.rank() - 1}), call.batch_of(output))};
          }};
}

Layer read_max_pooling(Section& arguments, const Shape& input) {
  return read_pooling(arguments, input, pooled_maximum);
}

Layer read_average_pooling(Section& arguments, const Shape& input) {
  return read_pooling(arguments, input, pooled_mean);
}

Layer read_global_max_pooling(Section& arguments, const Shape& input) {
  return read_global_pooling(arguments, input, pooled_maximum);
}

Layer read_global_average_pooling(Section& arguments, const Shape& input) {
  return read_global_pooling(arguments, input, pooled_mean);
}

}  // namespace

std::vector<LayerType> pooling_layers() {
  return {{"average_pooling1d", spatial<1, read_average_pooling>},
          {"average_pooling2d", spatial<2, read_average_pooling>},
          {"global_average_pooling1d", spatial<1, read_global_average_pooling>},
          {"global_average_pooling2d", spatial<2, read_global_average_pooling>},
          {"global_max_pooling1d", spatial<1, read_global_max_pooling>},
          {"global_max_pooling2d", spatial<2, read_global_max_pooling>},
          {"max_pooling1d", spatial<1, read_max_pooling>},
          {"max_pooling2d", spatial<2, read_max_pooling>}};
}

}  // namespace wafersim

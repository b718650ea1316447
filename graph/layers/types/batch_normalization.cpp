#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/channel_normalization.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer read_batch_normalization(Section& arguments, const Shape& input) {
  const bool by_batch = !arguments.boolean("use_moving_statistics", false);
  const bool unbiased = arguments.boolean("unbiased", false);
  Layer layer{.output_shape = input, .mixes_samples = by_batch};
  const auto how = ChannelNormalization::read(arguments, input, layer.weights);
  const double momentum = arguments.number("momentum", 0.99, 0, 1);

  const size_t mean = layer.weights.size();
  const size_t variance = mean + 1;
  const Shape shape{input[how.axis - 1]};
  constexpr auto kUse = LayerWeight::Use::state;
  layer.weights.push_back(read_weight(arguments, {"moving_mean", shape, {}, kUse}));
  layer.weights.push_back(read_weight(arguments, {"moving_variance", shape, {.centre = 1}, kUse}));

  layer.apply = [=](const LayerCall& call) -> LayerOutput {
    if (!call.training || !call.trainable || !by_batch) {
      return {how.by_given_statistics(call, call.weights[mean], call.weights[variance])};
    }
    const ChannelNormalization::Result batch = how.by_own_statistics(call, {});
    const auto moved = [&](size_t weight, const ops::Value& now, double factor) {
      const ops::Value remembered = call.weights[weight] * momentum;
      return LayerOutput::Update{weight, remembered + now * ((1 - momentum) * factor)};
    };
    const double terms = size_of(call.input().shape) / size_of(shape);
    const double correction = unbiased ? terms / std::max(terms - 1, 1.0) : 1;
    return {.value = batch.output,
            .updates = {moved(mean, batch.mean, 1), moved(variance, batch.variance, correction)}};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> batch_normalization_layers() {
  return {{"batch_normalization", unary<read_batch_normalization>}};
}

}  // namespace wafersim

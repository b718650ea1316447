#include "graph/layers/arguments.h"
#include "graph/layers/channel_normalization.h"
#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer read_batch_normalization(Section& arguments, const Shape& input) {
  Layer layer{.output_shape = input, .mixes_samples = true};
  const auto how = ChannelNormalization::read(arguments, input, layer.weights);
  const double momentum = arguments.number("momentum", 0.99, 0, 1);

  const size_t mean = layer.weights.size();
  const size_t variance = mean + 1;
  const Shape shape{input[how.axis - 1]};
  constexpr auto kUse = LayerWeight::Use::state;
  layer.weights.push_back(read_weight(arguments, {"moving_mean", shape, {}, kUse}));
  layer.weights.push_back(read_weight(arguments, {"moving_variance", shape, {.centre = 1}, kUse}));

  layer.apply = [=](const LayerCall& call) -> LayerOutput {
    if (!call.training || !call.trainable) {
      return {how.by_given_statistics(call, call.weights[mean], call.weights[variance])};
    }
    const ChannelNormalization::Result batch = how.by_own_statistics(call, {});
    const auto moved = [&](size_t weight, const ops::Value& now) {
      const ops::Value remembered = call.weights[weight] * momentum;
      return LayerOutput::Update{weight, remembered + now * (1 - momentum)};
    };
    return {.value = batch.output,
            .updates = {moved(mean, batch.mean), moved(variance, batch.variance)}};
  };
  return layer;
}

}  // namespace wafersim

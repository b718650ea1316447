#include "graph/transformer/edge_layers.h"

#include "graph/layers/attention.h"
#include "graph/layers/convolution.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"
#include "graph/ops/windows.h"
#include "graph/transformer/positions.h"

namespace wafersim {

using ops::Value;

Layer patches_layer(const Shape& image, int64_t patch, int64_t width) {
  const Sliding sliding{{{.places = image[0] / patch, .taps = patch, .stride = patch},
                         {.places = image[1] / patch, .taps = patch, .stride = patch}}};
  const Shape kernel = sliding.kernel_shape({image[2], width});
  const Shape output{sliding.axes[0].places * sliding.axes[1].places, width};
  return {.output_shape = output,
          .weights = {{"kernel", kernel}, {"bias", {width}}},
          .flops_per_sample = convolution_flops(output, kernel),
          .apply = [=](const LayerCall& call) {
            const Value grid = convolve(call.input(), call.weights[0], sliding);
            return LayerOutput{reshape(grid, call.batch_of(output)) + call.weights[1]};
          }};
}

Layer class_token_layer(const Shape& input) {
  return {.output_shape = {input[0] + 1, input[1]},
          .weights = {{"embeddings", {input[1]}}},
          .apply = [](const LayerCall& call) {
            const Value later = pad(call.input(), 1, 1, 0);
            return LayerOutput{select(index(later, 1), later, call.weights[0])};
          }};
}

Layer first_entry_layer(const Shape& input, int64_t entries) {
  return {.output_shape = input,
          .weights = {{"embeddings", {entries, input[1]}}},
          .apply = [](const LayerCall& call) {
            const Value& table = call.weights[0];
            const Value first = reduce(Combine::sum, select(index(table, 0), 0, table), {1});
            return LayerOutput{call.input() + first};
          }};
}

Layer one_token_layer(const Shape& input, int64_t position) {
  return {.output_shape = {input[1]}, .apply = [=](const LayerCall& call) {
            const Value wanted = equal(index(call.input(), 1), static_cast<double>(position));
            return LayerOutput{reduce(Combine::sum, select(wanted, call.input(), 0), {0, 2})};
          }};
}

Layer some_tokens_layer(const Shape& input, int64_t count) {
  return {.output_shape = {count, input[1]},
          .ids = {{1, input[0]}},
          .apply = [](const LayerCall& call) {
            return LayerOutput{gather(call.input(), call.inputs[1], 1)};
          }};
}

Layer sinusoid_layer(const Shape& input) {
  return {.output_shape = input, .apply = [](const LayerCall& call) {
            return LayerOutput{call.input() + sinusoids(call.input())};
          }};
}

Layer capping_layer(const Shape& input, double cap) {
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return LayerOutput{soft_cap(call.input(), cap)}; }};
}

Layer transposing_layer(const Shape& input) {
  return {.output_shape = {input[1], input[0]},
          .work = Layer::Work::moves,
          .apply = [](const LayerCall& call) {
            return LayerOutput{copy(call.input().over({0, 2, 1}))};
          }};
}

Layer scaling_layer(const Shape& input, double factor) {
  return {.output_shape = input,
          .apply = [=](const LayerCall& call) { return LayerOutput{call.input() * factor}; }};
}

}  // namespace wafersim

#include "graph/layers/common_layers.h"
#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer dropout_layer(const Shape& input, double rate, std::optional<int> seed) {
  const auto apply = [=](const LayerCall& call) -> LayerOutput {
    if (!call.training || rate == 0) return {call.input()};
    // Odd and even, so that a layer with a seed never shares its draws with one without.
    const int stream = seed ? 2 * *seed + 1 : 2 * call.layer;
    const ops::Value dropped = less(random(call.input(), stream), rate);
    return {select(dropped, 0, call.input() * (1 / (1 - rate)))};
  };
  return {.output_shape = input, .apply = apply};
}

Layer read_dropout(Section& arguments, const Shape& input) {
  const Setting given = arguments.require("rate");
  const double rate = given.number(0, 1);
  if (rate == 1) given.refuse("a dropout rate of 1 drops everything", "use a rate below 1");
  std::optional<int> seed;
  if (const auto own = arguments.find("seed")) seed = own->integer(0, (1 << 30) - 1);
  return dropout_layer(input, rate, seed);
}

}  // namespace wafersim

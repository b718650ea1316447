#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer read_dropout(Section& arguments, const Shape& input) {
  const Setting given = arguments.require("rate");
  const double rate = given.number(0, 1);
  if (rate == 1) given.refuse("a dropout rate of 1 drops everything", "use a rate below 1");
  const auto seed = static_cast<int>(arguments.integer("seed", -1, 0, (1 << 30) - 1));

  const auto apply = [=](const LayerCall& call) -> LayerOutput {
    if (!call.training || rate == 0) return {call.input};
    // Odd and even, so that a layer with a seed never shares its draws with one without.
    const int stream = seed >= 0 ? 2 * seed + 1 : 2 * call.layer;
    const ops::Value dropped = less(random(call.input, stream), rate);
    return {select(dropped, 0, call.input * (1 / (1 - rate)))};
  };
  return {.output_shape = input, .apply = apply};
}

}  // namespace wafersim

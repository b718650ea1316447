#include "graph/layers/common_layers.h"
#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

namespace wafersim {

ops::Value apply_dropout(const ops::Value& x, const LayerCall& call, double rate,
                         std::optional<int> seed) {
  if (!call.training || rate == 0) return x;
  // Odd and even, so that a layer with a seed never shares its draws with one without.
  const int stream = seed ? 2 * *seed + 1 : 2 * call.layer;
  const ops::Value dropped = less(random(x, stream), rate);
  return select(dropped, 0, x * (1 / (1 - rate)));
}

Layer dropout_layer(const Shape& input, double rate, std::optional<int> seed) {
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return LayerOutput{apply_dropout(call.input(), call, rate, seed)};
          }};
}

double read_dropout_rate(const Setting& setting) {
  const double rate = setting.number(0, 1);
  if (rate == 1) setting.refuse("a dropout rate of 1 drops everything", "use a rate below 1");
  return rate;
}

std::optional<int> read_dropout_seed(Section& arguments) {
  const auto given = arguments.find("seed");
  return given ? std::optional<int>(given->integer(0, (1 << 30) - 1)) : std::nullopt;
}

Layer read_dropout(Section& arguments, const Shape& input) {
  const double rate = read_dropout_rate(arguments.require("rate"));
  return dropout_layer(input, rate, read_dropout_seed(arguments));
}

}  // namespace wafersim

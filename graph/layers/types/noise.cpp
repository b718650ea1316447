#include <cmath>

#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/operands.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;

/// The normal quantile of uniform draws, to 4.5e-4 (Abramowitz and Stegun, 26.2.23).
Value normal_quantile(const Value& uniform) {
  constexpr double kLeastTail = 0x1p-25;
  const Value tail = maximum(minimum(uniform, 1 - uniform), kLeastTail);
  const Value t = sqrt(-2 * log(tail));
  const Value distance = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                                 (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return select(less(uniform, 0.5), -distance, distance);
}

Layer noise_layer(Section& arguments, const Shape& input, double deviation, bool multiplies) {
  const std::optional<int> seed = read_dropout_seed(arguments);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            const Value& x = call.input();
            if (!call.training || deviation == 0) return LayerOutput{x};
            const Value draws = normal_quantile(random(x, random_stream(call, seed)));
            const Value noise = cast(draws * deviation, x.format());
            return LayerOutput{multiplies ? x * (1 + noise) : x + noise};
          }};
}

Layer read_random(Section& arguments, const Shape& input) {
  constexpr std::string_view kDistributions[] = {"normal", "uniform"};
  const bool is_normal = arguments.require("distribution").choice(kDistributions) == 0;
  const auto given = arguments.find("shape");
  const Shape shape = given ? read_tensor_shape(*given) : input;
  const bool once = arguments.boolean("once", false);
  const std::optional<int> seed = read_dropout_seed(arguments);
  return {
      .output_shape = shape, .once = once, .apply = [=](const LayerCall& call) {
        const Value like = as_output(filled(*call.input().builder, {1}, 0), call, shape, once);
        const Value draws = random(like, random_stream(call, seed));
        return LayerOutput{cast(is_normal ? normal_quantile(draws) : draws, call.policy.compute)};
      }};
}

Layer read_gaussian_noise(Section& arguments, const Shape& input) {
  const double deviation = arguments.require("stddev").number(0, kLargestFloat);
  return noise_layer(arguments, input, deviation, /*multiplies=*/false);
}

Layer read_gaussian_dropout(Section& arguments, const Shape& input) {
  const double rate = read_dropout_rate(arguments.require("rate"));
  return noise_layer(arguments, input, std::sqrt(rate / (1 - rate)), /*multiplies=*/true);
}

}  // namespace

std::vector<LayerType> noise_layers() {
  return {{"gaussian_dropout", unary<read_gaussian_dropout>},
          {"gaussian_noise", unary<read_gaussian_noise>},
          {"random", unary<read_random>}};
}

}  // namespace wafersim

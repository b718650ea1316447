#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <map>
#include <utility>

#include "graph/ops/gradients.h"
#include "graph/ops/ops.h"
#include "tests/mapping/step_runner.h"

// Gradients against finite differences.

namespace wafersim {

/// Holds a gradient against finite differences of the sum of `result` times `seed`. It must lie
/// between the slopes to the left and to the right, which is true at a kink as well.
inline void check_slopes(GraphRunner& runner, TensorId result, const std::vector<float>& seed,
                         TensorId source, const std::vector<float>& gradient) {
  constexpr float kStep = 1.f / 512;
  constexpr double kSlack = 1e-3;
  CAPTURE(runner.dataflow.tensors[source].name);
  REQUIRE(gradient.size() == runner.values[source].size());
  CHECK(std::ranges::any_of(gradient, [](float x) { return std::abs(x) > 5 * kSlack; }));

  const auto total = [&] {
    return std::inner_product(seed.begin(), seed.end(), runner.run()[result].begin(), 0.0);
  };
  const double here = total();
  for (size_t i = 0; i < gradient.size(); ++i) {
    const auto slope = [&](float step) {
      const float old = std::exchange(runner.values[source][i], runner.values[source][i] + step);
      const double there = total();
      runner.values[source][i] = old;
      return (there - here) / step;
    };
    const auto [least, most] = std::minmax({slope(-kStep), slope(kStep)});
    CHECK(gradient[i] >= least - kSlack);
    CHECK(gradient[i] <= most + kSlack);
  }
}

/// A function of two inputs, with the gradients of those on which it depends as outputs.
struct Differentiated {
  using Value = ops::Value;
  using Function = std::function<Value(const Value&, const Value&)>;

  Differentiated(const Function& function, const Shape& a, const Shape& b,
                 Format format = kFloat32) {
    ops::Builder builder({"layer"});
    const std::vector<Value> inputs{builder.input("a", a, format, false),
                                    builder.input("b", b, format, false)};
    const Value y = stored(function(inputs[0], inputs[1]));
    const Value weights = builder.input("seed", y.shape, format, false);
    const auto found = ops::gradients(y, weights, inputs);
    result = builder.output("result", y);
    seed = weights.id;
    for (const Value& input : inputs) {
      if (found[input.id]) gradients[input.id] = builder.output("gradient", *found[input.id]);
    }
    runner.emplace(builder.graph());
    runner->values[0] = random_values(a, 0.5, 1.5, 1);
    runner->values[1] = random_values(b, 0.5, 1.5, 2);
    runner->values[seed] = random_values(y.shape, 0.2, 0.5, 3);
  }

  void check() {
    REQUIRE_FALSE(gradients.empty());
    for (const auto& [input, gradient] : gradients) {
      check_slopes(*runner, result, runner->values[seed], input, runner->run()[gradient]);
    }
  }

  std::optional<GraphRunner> runner;
  TensorId result, seed;
  std::map<TensorId, TensorId> gradients;
};

/// Plain SGD at a rate of 1 moves each weight by its gradient.
inline void check_model(const StepRecipe& recipe) {
  CAPTURE(recipe.layers);
  CAPTURE(recipe.loss);
  CAPTURE(recipe.whole_model);
  StepRunner runner(recipe);
  const TensorValues after = runner.run();
  for (const auto& variable : runner.step.variables) {
    if (variable.weight.starts_with("moving_")) continue;
    std::vector<float> gradient = runner.values[variable.tensor];
    for (size_t i = 0; i < gradient.size(); ++i) gradient[i] -= after[variable.tensor][i];
    check_slopes(runner, *runner.step.losses, runner.values[*runner.step.sample_weights],
                 variable.tensor, gradient);
  }
}

}  // namespace wafersim

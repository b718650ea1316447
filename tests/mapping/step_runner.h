#pragma once

#include <random>

#include "mapping/primitives.h"
#include "sim/values/values_engine.h"
#include "tests/support/steps.h"

namespace wafersim {

inline std::vector<float> random_values(const Shape& shape, float least, float most, int seed) {
  std::mt19937 bits(seed);
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = least + (most - least) * 0x1p-32f * bits();
  return values;
}

/// A graph on the values engine, with nothing mapped.
struct GraphRunner {
  explicit GraphRunner(const Graph& graph)
      : dataflow(lower_to_primitives(graph)), values(graph.tensors.size()) {}

  /// The values after a step. `values` stays as it was.
  TensorValues run(RandomKey key = {}) const {
    TensorValues after = values;
    ValuesEngine(dataflow, 1).run(after, key);
    return after;
  }

  Dataflow dataflow;
  TensorValues values;
};

/// A model's step with its first weights and a random batch.
struct StepRunner : GraphRunner {
  explicit StepRunner(const StepRecipe& recipe, const StepState& state = {.learning_rate = 1})
      : StepRunner(recipe.build()) {
    for (const auto& variable : step.variables) {
      values[variable.tensor] = step.initial_values(variable, 0);
    }
    for (const auto& [tensor, value] : step.scalars) {
      values[tensor] = {static_cast<float>(value(state))};
    }
    values[step.input] = random_values(dataflow.tensors[step.input].shape, -2, 2, 1);
    if (step.sample_weights) values[*step.sample_weights].assign(recipe.batch, 1.f / recipe.batch);
    if (!step.labels) return;
    values[*step.labels] = random_values(dataflow.tensors[*step.labels].shape, 0, 1, 2);
    if (const Loss loss = *recipe.model().loss; loss.labels == Loss::Labels::class_numbers) {
      for (float& label : values[*step.labels]) label = static_cast<int>(label * loss.classes);
    }
  }

  StepGraph step;

 private:
  explicit StepRunner(StepGraph built) : GraphRunner(built.graph), step(std::move(built)) {}
};

}  // namespace wafersim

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
    if (step.sample_weights) values[*step.sample_weights].assign(recipe.batch, 1.f / recipe.batch);
    const Model model = recipe.model();
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const ModelInput& input = model.inputs[i];
      draw(step.inputs[i], input.whole ? input.id_count.value_or(2) : 0, -2, 2, 1 + 2 * i);
    }
    int labelled = 0;
    for (const ModelOutput& output : model.outputs) {
      if (!output.loss || step.labels.empty()) continue;
      const bool numbers = output.loss->labels == Loss::Labels::class_numbers;
      draw(step.labels[labelled], numbers ? output.loss->classes : 0, 0, 1, 2 + 2 * labelled);
      ++labelled;
    }
  }

  StepGraph step;

 private:
  /// Whole numbers below `count`, or if that is 0, any between the bounds.
  void draw(TensorId id, int64_t count, float least, float most, int seed) {
    const Shape& shape = dataflow.tensors[id].shape;
    values[id] =
        count ? random_values(shape, 0, count, seed) : random_values(shape, least, most, seed);
    if (count == 0) return;
    for (float& value : values[id]) value = std::min<int64_t>(value, count - 1);
  }

  explicit StepRunner(StepGraph built) : GraphRunner(built.graph), step(std::move(built)) {}
};

}  // namespace wafersim

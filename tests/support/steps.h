#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/error.h"
#include "graph/step/step_graph.h"

namespace wafersim {

inline Setting yaml(std::string_view text) { return Setting::parse(text, "test.yaml"); }

/// The parts of a workload that shape a step, each as YAML.
struct StepRecipe {
  std::string input = "[4]";
  std::string layers =
      "[{type: dense, units: 6, activation: relu}, {type: dense, units: 5, activation: relu},"
      " {type: dense, units: 3}]";
  std::string loss = "softmax_cross_entropy";
  std::string precision = "{}";
  std::string optimizer = "sgd";
  Mode mode = Mode::train;
  int64_t batch = 8;
  std::string whole_model;  ///< If given, it stands for the input, the layers and the loss.
  std::optional<int64_t> sequence_length;  ///< Of a transformer.

  Model model() const {
    ModelContext context;
    if (sequence_length) context.sequence_length = yaml(std::to_string(*sequence_length));
    if (!whole_model.empty()) return read_model(yaml(whole_model), context);
    return read_model(
        yaml("input: {shape: " + input + "}\nlayers: " + layers + "\nloss: " + loss + "\n"));
  }

  StepGraph build() const {
    const Model network = model();
    const NumericsSpec chip{.policy = "float32", .loss_scaling = {{.name = "default"}}};
    return build_step_graph(network, read_precision(yaml(precision), network, chip),
                            read_optimizer(yaml(optimizer)), mode, batch);
  }
};

inline TensorId tensor_named(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.tensors, name, &Tensor::name);
  ensure(found != graph.tensors.end(), "no tensor has this name");
  return static_cast<TensorId>(found - graph.tensors.begin());
}

}  // namespace wafersim

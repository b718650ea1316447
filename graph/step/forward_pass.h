#pragma once

#include <vector>

#include "graph/step/step_graph.h"

namespace wafersim {

/// One of the model's weights, and what the forward pass has done with it.
struct WeightInUse {
  int layer = 0;         ///< The one that owns it.
  size_t variable = 0;   ///< Its place among the step's variables.
  bool trained = false;  ///< By its gradient.
  ops::Value master;
  ops::Value latest;               ///< Of state: the value after the layers' updates so far.
  std::vector<ops::Value> copies;  ///< As each layer that uses it has got it.
  std::optional<Regularizer> regularizer;
};

struct ForwardPass {
  std::vector<LayerOutput> outputs;  ///< For each output of the model.
  std::vector<ops::Value> loss_terms;
  std::vector<WeightInUse> weights;
};

/// Appends the model's layers to a graph, and tells `step` its inputs and weights.
ForwardPass append_forward_pass(const Model& model, const Precision& precision, Mode mode,
                                int64_t batch_size, ops::Builder& builder, StepGraph& step);

}  // namespace wafersim

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/mode.h"
#include "graph/model/model.h"
#include "graph/optimizers/optimizer.h"
#include "graph/precision.h"

namespace wafersim {

/// One step of a model as a graph, and the tensors through which the host drives it.
struct StepGraph {
  struct Variable {
    TensorId tensor = 0;
    std::string layer;
    std::string weight;  ///< Keras's name, such as `kernel`.
    std::string slot;    ///< Empty for the weight itself, else its optimizer state of this name.
    Initializer initializer;
    std::optional<TensorId> gradient;  ///< Of a weight that is trained, times the loss scale.
    bool is_statistic = false;         ///< Training moves it without a gradient.
  };
  struct Scalar {
    TensorId tensor = 0;
    StepScalar value;
  };

  Graph graph;
  std::vector<Variable> variables;  ///< The weights in the model's order, then the slots.

  /// For each of the model's inputs, in row-major order. Leading reshapes have changed its shape.
  std::vector<TensorId> inputs;
  std::vector<TensorId> labels;            ///< In train and eval: for each output with a loss.
  std::optional<TensorId> sample_weights;  ///< In train: 1 / rows for each row, and 0 for padding.
  std::vector<Scalar> scalars;             ///< In train.

  std::vector<TensorId> layer_outputs;  ///< For each layer. The step may have no use for some.
  std::optional<TensorId> losses;       ///< In train and eval: one for each sample, unscaled.
  std::vector<TensorId> predictions;    ///< For each output; in train, those that are fetched.
  /// In train with loss scaling: 1 if a gradient was not finite, and then no variable has changed.
  std::optional<TensorId> overflow;

  /// A variable's first values, rounded to its format.
  std::vector<float> initial_values(const Variable& variable, uint64_t seed) const;
};

/// The graph's layers are the model's, then `loss` unless the mode is predict. Only training uses
/// the optimizer. Throws InputError if the model cannot be run in this mode or at this batch size.
StepGraph build_step_graph(const Model& model, const Precision& precision,
                           const Optimizer& optimizer, Mode mode, int64_t batch_size);

}  // namespace wafersim

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/step/step_graph.h"

namespace wafersim {

/// Declares the numbers that the host computes for each step, once for each name and format.
class StepScalars {
 public:
  StepScalars(ops::Builder& builder, StepGraph& step) : builder_(builder), step_(step) {}

  ops::Value get(std::string_view name, Format format, StepScalar value);

 private:
  ops::Builder& builder_;
  StepGraph& step_;
  std::map<std::string, ops::Value> declared_;
};

/// What the forward and backward passes leave to be done, each list in the model's order.
struct PendingChanges {
  struct Gradient {
    int layer;
    size_t variable;  ///< Its place among the step's variables.
    ops::Value master;
    ops::Value gradient;  ///< Times the loss scale, and in the compute or the master format.
    std::optional<Regularizer> regularizer;  ///< Its part is not in the gradient yet.
  };
  struct State {
    int layer;
    ops::Value variable;
    ops::Value next;
  };

  std::vector<Gradient> gradients;  ///< At least one.
  std::vector<State> states;
  bool scaled = false;             ///< There is a loss scale.
  bool reads_status_flag = false;  ///< If so, the chip's flag counts as an overflow too.
};

/// Appends the end of a step of training, and tells `step` its slots and its overflow flag.
void append_update(const PendingChanges& changes, const Optimizer& optimizer, ops::Builder& builder,
                   StepScalars& scalars, StepGraph& step);

}  // namespace wafersim

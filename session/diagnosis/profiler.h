#pragma once

#include <map>
#include <vector>

#include "session/diagnosis/shadow_run.h"

namespace wafersim {

/// Gathers each layer's ranges and errors from the ops of examined steps.
class Profiler {
 public:
  Profiler(const UnfusedStep& step, const StepGraph& graph, const Precision& precision);

  void add(const OpTrace& trace, std::vector<PerQuantity<Profile>>& layers) const;

 private:
  void find_subjects(const UnfusedStep& step, const StepGraph& graph);

  /// The tensors that stand for a layer: its output, the gradients that it hands on, and its
  /// weights as its arithmetic gets them. A layer that does nothing shares its output.
  std::multimap<TensorId, int> subjects_;
  std::vector<bool> is_inside_;  ///< For each tensor, whether its magnitudes mean anything.
};

}  // namespace wafersim

#pragma once

#include <span>
#include <vector>

#include "session/compiled_step.h"

namespace wafersim {

/// A step of training in parts, between which a caller may work out its own loss or update. The
/// parts run the program's primitives on the values engine, so together they give a step's bits.
class SplitStep {
 public:
  enum class Part : uint8_t {
    forward,     ///< As far as the model's outputs.
    backward,    ///< On to the losses and the weights' gradients.
    update,      ///< All the rest,
    statistics,  ///< or else just what moves without a gradient, such as a moving mean.
  };

  /// `compiled` must outlive this.
  SplitStep(CompiledStep& compiled, const Model& model);

  void run(Part part, TensorValues& values, RandomKey key, StepCounts& counts);

 private:
  struct Work {
    std::vector<int> primitives;
    /// Makes what is wanted, but what the program drops or holds only inside a fused update.
    Dataflow aside;
  };

  /// Whatever these tensors still need. Its primitives count as done from then on.
  Work plan(std::span<const TensorId> wanted, std::vector<bool>& done) const;

  CompiledStep& compiled_;
  std::vector<int> makers_;  ///< For each tensor, the primitive that leaves it in memory, or -1.
  std::vector<Work> parts_;
};

}  // namespace wafersim

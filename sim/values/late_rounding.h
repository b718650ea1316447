#pragma once

#include <memory>
#include <vector>

#include "sim/values/operation.h"

namespace wafersim {

using Planner = std::unique_ptr<Operation> (*)(const Dataflow&, const Primitive&);

/// A contraction, a reduction or a lookup that leaves its totals in float32.
class UnroundedSum final : public Operation {
 public:
  UnroundedSum(const Dataflow& dataflow, Primitive sum, Planner plan);
  UnroundedSum(const UnroundedSum&) = delete;
  UnroundedSum& operator=(const UnroundedSum&) = delete;

  NumericCounts run(const StepContext& context) override;

 private:
  std::vector<TensorId> ids_;  ///< Of the tensors of `alone_`, in the whole dataflow.
  Dataflow alone_;
  std::unique_ptr<Operation> operation_;
};

/// Has `plan` plan a sum, and sees to the rounding that its kernels cannot do.
std::unique_ptr<Operation> plan_sum(const Dataflow& dataflow, const Primitive& sum, Planner plan);

}  // namespace wafersim

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "session/diagnosis/step_record.h"
#include "session/diagnosis/unfused_step.h"
#include "sim/values/values_engine.h"

namespace wafersim {

/// Versions that are equal share their memory.
using SharedValues = std::shared_ptr<std::vector<float>>;

/// One tensor, computed three ways.
struct Versions {
  SharedValues run;
  SharedValues shadow;  ///< The whole step in float32.
  SharedValues local;   ///< Its section in float32, on the inputs that the run gave that.
};

/// An op that has just run.
struct OpTrace {
  const UnfusedStep& step;
  int index;
  const std::vector<Versions>& values;  ///< By tensor: the op's own are there, among others.
  NumericCounts counts;
  Deviation deviation;  ///< Of its result from the shadow's.
  /// The op alone in float32, on the operands that it got. It is computed on demand.
  std::function<const std::vector<float>&()> exact;

  const Primitive& op() const { return step.as_run.primitives[index]; }
  const UnfusedStep::Role& role() const { return step.roles[index]; }
  TensorId id() const { return step.output_of(index); }
  const Tensor& tensor() const { return step.as_run.tensors[id()]; }
  const Versions& result() const { return values[id()]; }
};

/// Takes a recorded step again, op by op, beside its float32 shadow. A tensor is dropped after its
/// last use.
class ShadowRun {
 public:
  /// The workload and the compiled step must outlive this.
  ShadowRun(const Workload& workload, const CompiledStep& compiled, int threads);

  const UnfusedStep& step() const { return step_; }
  void run(const StepRecord& record, const std::function<void(const OpTrace&)>& visit);

 private:
  using Version = SharedValues Versions::*;

  /// Gives each input and variable its values, in the tensor that its cast reads.
  void give(const StepRecord& record);
  NumericCounts run_op(int index, RandomKey key);
  /// On one version of its operands. The counts are those of `as_run`.
  SharedValues compute(int index, bool as_run, Version operands, RandomKey key,
                       NumericCounts& counts);
  SharedValues in_float32(int index, Version operands, RandomKey key);
  void leave_section();

  const Workload& workload_;
  const StepGraph& graph_;
  const UnfusedStep step_;
  ValuesEngine engine_;
  ValuesEngine float32_engine_;
  std::vector<Versions> values_;
  std::vector<TensorId> made_in_section_;
};

}  // namespace wafersim

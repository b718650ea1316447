#pragma once

#include <optional>
#include <vector>

#include "graph/step/step_graph.h"
#include "session/diagnosis/diagnosis.h"
#include "sim/dataflow.h"

namespace wafersim {

/// One layer's share of the forward pass, the backward pass or the update.
struct StepSection {
  int layer = 0;
  Fault::Phase phase = Fault::Phase::forward;

  bool operator==(const StepSection&) const = default;
};

/// A step in which each op is a primitive with one output, so that every value can be looked at.
/// It computes the same bits as the program, and the graph's tensors keep their ids.
///
/// No tensor is written twice. An input or a variable is made by a cast of its given values, which
/// are in a new float32 tensor, and a variable's next values go to a new tensor too.
struct UnfusedStep {
  static constexpr TensorId kNone = -1;

  /// What a primitive does beyond arithmetic.
  struct Role {
    bool rounds_given = false;  ///< It makes an input or a variable.
    TensorId replaces = kNone;  ///< It makes the next values of this variable.
  };

  /// `program` has the order of each sum.
  UnfusedStep(const StepGraph& step, const Dataflow& program);

  TensorId output_of(int op) const { return as_run.primitives[op].outputs.front().tensor; }
  StepSection section_of(int op) const;

  Dataflow as_run;
  Dataflow in_float32;        ///< The same ops, with every format widened.
  std::vector<Role> roles;    ///< For each primitive.
  std::vector<int> maker;     ///< For each tensor, a primitive; -1 if it has none.
  std::vector<int> last_use;  ///< Likewise.
};

/// The function of a primitive that is a map; nothing for the other kinds.
inline std::optional<Function> function_of(const Primitive& op) {
  if (op.kind != Primitive::Kind::map) return std::nullopt;
  return op.expression.steps.back().function;
}

}  // namespace wafersim

#pragma once

#include <optional>
#include <vector>

#include "session/diagnosis/shadow_run.h"

namespace wafersim {

/// Finds the faults of one step, and which of them do harm.
///
/// Blame travels with the values. An op gets a fault of its own only if its operands were sound;
/// otherwise its result is blamed on theirs. A result that agrees with the shadow again leaves its
/// layer without blame, so a mask that overflows to minus infinity before a softmax does no harm.
class FaultFinder {
 public:
  /// A step that was `skipped` changed no weight.
  FaultFinder(const UnfusedStep& step, const StepGraph& graph, const StepRecord& record,
              bool skipped);

  void add(const OpTrace& trace);
  /// In the order of the ops.
  std::vector<Fault> faults() &&;

 private:
  using FaultId = std::optional<size_t>;

  /// What is known of a tensor.
  struct Condition {
    double error = 0;
    bool is_spoilt = false;  ///< Not finite, or far from the shadow.
    bool is_fed = false;     ///< An input or a variable went into it, and not only constants.
    FaultId blame;
    FaultId lost_constant;  ///< One that went into it within its section.
    FaultId zeroed_by;      ///< Why it has zeros where the shadow has none.
  };

  /// The worst of the operands' conditions.
  Condition inherited(const OpTrace& trace) const;
  FaultId blame_for_range(const OpTrace& trace, const Condition& operands);
  FaultId blame_for_error(const OpTrace& trace);
  FaultId blame_for_zeros(const OpTrace& trace, const Condition& made);
  FaultId check_constant(const OpTrace& trace);
  void check_operands(const OpTrace& trace);
  void check_decay(const OpTrace& trace);
  void check_result(const OpTrace& trace, FaultId blame);
  void check_update(const OpTrace& trace, FaultId blame);

  Fault::Rule rule_for_range(const OpTrace& trace, const Condition& operands) const;
  bool is_flushed_constant(FaultId fault) const;
  size_t add_fault(const OpTrace& trace, Fault::Rule rule, Witness witness);
  void convict(FaultId fault);

  const UnfusedStep& step_;
  const StepRecord& record_;
  bool skipped_;
  bool is_training_;
  double tolerance_;  ///< A relative error above this is more than rounding explains.
  std::vector<TensorId> results_;
  std::vector<TensorId> averages_;  ///< The optimizer's state, and moving statistics.
  std::vector<Condition> conditions_;
  std::vector<Fault> faults_;
  std::vector<size_t> unreported_;  ///< Unless they do harm.
};

}  // namespace wafersim

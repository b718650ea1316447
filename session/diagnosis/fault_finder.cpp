#include "session/diagnosis/fault_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "session/diagnosis/witness.h"

namespace wafersim {
namespace {

using Phase = Fault::Phase;
using Rule = Fault::Rule;

constexpr double kLeastTolerance = 0.05;
/// An op is at fault only if it adds so many times the error that its operands brought.
constexpr double kOwnErrorFactor = 4;
/// An update is lost or wrong if more than this share of it is.
constexpr double kMostOfIt = 0.5;

/// Two units in the last place of the coarsest format, if that is more than the least.
double tolerance_for(const Dataflow& dataflow) {
  int bits = kFloat32.fraction_bits;
  for (const Tensor& tensor : dataflow.tensors) bits = std::min(bits, tensor.format.fraction_bits);
  return std::max(kLeastTolerance, std::ldexp(2.0, -bits));
}

/// A constant of the graph, or a number that the host gives for the step.
bool is_constant(const OpTrace& trace) {
  return function_of(trace.op()) == Function::constant ||
         (trace.role().rounds_given && trace.tensor().shape.empty());
}

bool is_given_not_finite(const OpTrace& trace) {
  return trace.role().rounds_given && trace.deviation.reference_not_finite > 0;
}

bool has_false_zeros(const Versions& values) {
  return !std::ranges::equal(*values.run, *values.shadow,
                             [](float run, float shadow) { return run != 0 || shadow == 0; });
}

bool has_pole(std::optional<Function> function) {
  return function == Function::divide || function == Function::log || function == Function::log1p;
}

/// The share of the squared error that lies in results below the format's normal numbers.
double share_of_underflow(const OpTrace& trace, const Deviation& own) {
  const std::vector<float>& run = *trace.result().run;
  const std::vector<float>& exact = trace.exact();
  const double smallest_normal = std::ldexp(
      1.0, std::max(trace.tensor().format.min_exponent(), trace.op().sum_format.min_exponent()));
  double squares = 0;
  for (size_t i = 0; i < run.size(); ++i) {
    const double difference = double(run[i]) - exact[i];
    if (std::abs(exact[i]) < smallest_normal) squares += difference * difference;
  }
  return squares / own.squared_difference;
}

std::vector<float> steps_from(const std::vector<float>& old, std::vector<float> next) {
  std::ranges::transform(next, old, next.begin(), std::minus());
  return next;
}

/// The share of the squared steps that were due and not taken at all.
double share_not_taken(const std::vector<float>& taken, const std::vector<float>& due) {
  double lost = 0;
  double all = 0;
  for (size_t i = 0; i < due.size(); ++i) {
    const double square = double(due[i]) * due[i];
    all += square;
    if (taken[i] == 0) lost += square;
  }
  return all > 0 ? lost / all : 0;
}

}  // namespace

FaultFinder::FaultFinder(const UnfusedStep& step, const StepGraph& graph, const StepRecord& record,
                         bool skipped)
    : step_(step),
      record_(record),
      skipped_(skipped),
      is_training_(graph.predictions.empty()),
      tolerance_(tolerance_for(step.as_run)),
      results_(graph.predictions),
      conditions_(step.as_run.tensors.size()) {
  if (graph.losses) results_.push_back(*graph.losses);
  for (const StepGraph::Variable& variable : graph.variables) {
    if (!variable.slot.empty() || variable.is_statistic) averages_.push_back(variable.tensor);
  }
}

void FaultFinder::add(const OpTrace& trace) {
  check_operands(trace);
  check_decay(trace);
  const Condition operands = inherited(trace);
  Condition& made = conditions_[trace.id()] = operands;
  made.error = trace.deviation.relative();
  made.is_spoilt = trace.deviation.not_finite > 0 || trace.deviation.worst() > tolerance_;

  if (left_range(trace.counts) || is_given_not_finite(trace)) {
    made.blame = blame_for_range(trace, operands);
  } else if (is_constant(trace)) {
    made.lost_constant = check_constant(trace);
  } else if (made.error > std::max(tolerance_, 2 * operands.error)) {
    if (const FaultId own = blame_for_error(trace)) made.blame = own;
  }
  made.zeroed_by = blame_for_zeros(trace, made);

  if (made.is_spoilt && std::ranges::count(results_, trace.id()) > 0)
    check_result(trace, made.blame);
  if (trace.role().replaces != UnfusedStep::kNone && !skipped_) check_update(trace, made.blame);
}

std::vector<Fault> FaultFinder::faults() && {
  std::vector<Fault> reported;
  for (size_t id = 0; id < faults_.size(); ++id) {
    if (faults_[id].is_harmful || std::ranges::count(unreported_, id) == 0) {
      reported.push_back(std::move(faults_[id]));
    }
  }
  return reported;
}

FaultFinder::Condition FaultFinder::inherited(const OpTrace& trace) const {
  if (trace.role().rounds_given) return {.is_fed = true};
  Condition worst;
  for (const Access& input : trace.op().inputs) {
    const Condition& operand = conditions_[input.tensor];
    const bool is_near =
        step_.section_of(step_.maker[input.tensor]) == step_.section_of(trace.index);
    worst.error = std::max(worst.error, operand.error);
    worst.is_fed |= operand.is_fed;
    // An epsilon is there to make up for what underflows, so its loss weighs more.
    if (operand.zeroed_by && (!worst.zeroed_by || is_flushed_constant(operand.zeroed_by))) {
      worst.zeroed_by = operand.zeroed_by;
    }
    if (is_near && operand.lost_constant) worst.lost_constant = operand.lost_constant;
    if (!operand.blame || !(is_near || operand.is_spoilt)) continue;
    if (!worst.blame ||
        std::pair(!operand.is_spoilt, operand.blame) < std::pair(!worst.is_spoilt, worst.blame)) {
      worst.blame = operand.blame;
      worst.is_spoilt = operand.is_spoilt;
    }
  }
  return worst;
}

FaultFinder::FaultId FaultFinder::blame_for_range(const OpTrace& trace, const Condition& operands) {
  FaultId cause = operands.is_spoilt ? operands.blame : std::nullopt;
  FaultId zeroed_by;
  if (has_pole(function_of(trace.op())) && trace.deviation.reference_not_finite == 0) {
    zeroed_by = conditions_[trace.op().inputs.back().tensor].zeroed_by;
    if (is_flushed_constant(zeroed_by)) cause = zeroed_by;
    if (operands.lost_constant) cause = operands.lost_constant;
  }

  if (!cause) {
    Witness witness = witness_of_range(trace);
    const bool is_of_lost_value = zeroed_by && witness.operands.back() == 0;
    if (is_of_lost_value) {
      const Fault& origin = faults_[*zeroed_by];
      witness.text += fmt::format("; that 0 comes from {}, where {}",
                                  step_.as_run.layers[origin.layer], origin.witness.text);
    }
    cause = add_fault(trace, rule_for_range(trace, operands), std::move(witness));
    if (is_of_lost_value) faults_[*cause].far_layer = faults_[*zeroed_by].layer;
    if (!left_range(trace.counts)) unreported_.push_back(*cause);
  } else if (!faults_[*cause].consequence) {
    faults_[*cause].consequence = witness_of_range(trace);
    const bool made_zero = is_flushed_constant(cause) || faults_[*cause].rule == Rule::underflow;
    if (made_zero) faults_[*cause].far_layer = step_.section_of(trace.index).layer;
  }
  faults_[*cause].leaves_range = true;
  // Nothing after the forward pass has a use for an infinity.
  if (step_.section_of(trace.index).phase != Phase::forward) convict(cause);
  return cause;
}

Rule FaultFinder::rule_for_range(const OpTrace& trace, const Condition& operands) const {
  if (trace.counts.overflows == 0) {
    const bool is_hidden = trace.counts.zeroed_nans > 0 ||
                           (is_given_not_finite(trace) && trace.deviation.not_finite == 0);
    return is_hidden ? Rule::silent_saturation : Rule::invalid;
  }
  // The loss scale is the first of the gradients, and a weight is a constant until it is trained.
  const MemoryKind kind = trace.tensor().kind;
  const bool is_given_weight = kind == MemoryKind::weights && record_.state.updates == 0;
  const bool rounds_constants =
      function_of(trace.op()) == Function::cast && (is_given_weight || !operands.is_fed);
  const bool is_loss_scale = trace.role().rounds_given && kind == MemoryKind::gradients;
  if (rounds_constants || (is_constant(trace) && !is_loss_scale)) return Rule::constant_overflow;
  return trace.counts.saturations > 0 ? Rule::silent_saturation : Rule::overflow;
}

FaultFinder::FaultId FaultFinder::blame_for_error(const OpTrace& trace) {
  const bool has_narrow_sums = trace.op().sum_format != kFloat32;
  if (trace.tensor().format == kFloat32 && !has_narrow_sums) return std::nullopt;
  // Where terms cancel, what is left is the noise of the operands, and losing that is no fault.
  const Deviation own = Deviation::of(*trace.result().run, trace.exact());
  const double brought = Deviation::of(trace.exact(), *trace.result().shadow).relative();
  if (own.relative() <= std::max(tolerance_ / 2, kOwnErrorFactor * brought)) return std::nullopt;

  Rule rule = Rule::sum_stalled;
  if (share_of_underflow(trace, own) > kMostOfIt) {
    const bool is_forward = step_.section_of(trace.index).phase == Phase::forward;
    rule = is_forward ? Rule::underflow : Rule::gradient_underflow;
  } else if (!has_narrow_sums) {
    return std::nullopt;
  }
  return unreported_.emplace_back(add_fault(trace, rule, witness_of_error(trace)));
}

/// Such zeros may be far too few and too small to spoil a tensor, until an op divides by one.
FaultFinder::FaultId FaultFinder::blame_for_zeros(const OpTrace& trace, const Condition& made) {
  const FaultId earlier = is_constant(trace) ? made.lost_constant : made.zeroed_by;
  const bool is_forward = step_.section_of(trace.index).phase == Phase::forward;
  const bool underflows = is_forward && trace.counts.underflows > 0;
  if (!(earlier || underflows) || !has_false_zeros(trace.result())) return std::nullopt;
  if (earlier) return earlier;
  return unreported_.emplace_back(add_fault(trace, Rule::underflow, witness_of_underflow(trace)));
}

FaultFinder::FaultId FaultFinder::check_constant(const OpTrace& trace) {
  const float rounded = trace.result().run->front();
  const float given = trace.result().shadow->front();
  // In 1 - epsilon it is the epsilon that is lost.
  const bool is_lost = (rounded == 0 && given != 0) || (rounded == 1 && given < 1);
  if (!is_lost) return std::nullopt;
  return add_fault(trace, Rule::constant_flushed, witness_of_error(trace));
}

void FaultFinder::check_operands(const OpTrace& trace) {
  const bool is_update = step_.section_of(trace.index).phase == Phase::update;
  const bool multiplies = function_of(trace.op()) == Function::multiply;
  for (const Access& input : trace.op().inputs) {
    const Tensor& tensor = step_.as_run.tensors[input.tensor];
    const Condition& operand = conditions_[input.tensor];
    if (!operand.is_spoilt) continue;
    // A factor of 0 leaves nothing, and a gradient counts even if its step is too small to see.
    if (multiplies && tensor.shape.empty()) convict(operand.lost_constant);
    if (is_update && tensor.kind == MemoryKind::gradients) convict(operand.blame);
  }
}

/// A momentum that is rounded to 1 is right to a thousandth in any one step, but it forgets
/// nothing.
void FaultFinder::check_decay(const OpTrace& trace) {
  if (!is_training_ || function_of(trace.op()) != Function::multiply) return;
  const auto& inputs = trace.op().inputs;
  const TensorId average = inputs.front().tensor;
  const TensorId factor = inputs.back().tensor;
  const FaultId lost = conditions_[factor].lost_constant;
  if (!lost || !step_.as_run.tensors[factor].shape.empty()) return;
  Fault& fault = faults_[*lost];
  if (fault.is_harmful || fault.witness.result != 1) return;
  if (std::ranges::count(averages_, average) == 0) return;
  fault.witness.text += fmt::format(", so {} never decays", step_.as_run.tensors[average].name);
  convict(lost);
}

void FaultFinder::check_result(const OpTrace& trace, FaultId blame) {
  if (!blame) return;
  // Training makes no use of the loss's value, and one that is too small would hide its gradients.
  const Fault& fault = faults_[*blame];
  const bool loss_is_tiny = fault.rule == Rule::underflow && fault.layer == trace.op().layer;
  if (!(is_training_ && loss_is_tiny)) convict(blame);
}

void FaultFinder::check_update(const OpTrace& trace, FaultId blame) {
  const Tensor& variable = trace.tensor();
  const bool can_stall = variable.format != kFloat32 && variable.dither == 0;
  if (trace.deviation.not_finite > 0) return convict(blame);
  if (variable.kind != MemoryKind::weights || !(blame || can_stall)) return;

  const std::vector<float>& old = *trace.values[trace.role().replaces].run;
  const std::vector<float> taken = steps_from(old, *trace.result().run);
  const std::vector<float> due = steps_from(old, *trace.result().local);
  const std::vector<float> in_shadow = steps_from(old, *trace.result().shadow);
  const bool is_noise = Deviation::of(due, in_shadow).relative() > kMostOfIt;
  if (can_stall && !is_noise && share_not_taken(taken, due) > kMostOfIt) {
    convict(add_fault(trace, Rule::update_stalled, witness_of_stall(trace)));
  } else if (Deviation::of(taken, in_shadow).relative() > kMostOfIt) {
    convict(blame);
  }
}

bool FaultFinder::is_flushed_constant(FaultId fault) const {
  return fault && faults_[*fault].rule == Rule::constant_flushed;
}

size_t FaultFinder::add_fault(const OpTrace& trace, Rule rule, Witness witness) {
  const StepSection section = step_.section_of(trace.index);
  const bool in_narrow_sum = trace.op().sum_format != kFloat32;
  faults_.push_back({.rule = rule,
                     .step = record_.step,
                     .layer = section.layer,
                     .phase = section.phase,
                     .format = in_narrow_sum ? trace.op().sum_format : trace.tensor().format,
                     .witness = std::move(witness),
                     .in_narrow_sum = in_narrow_sum,
                     .is_finite_in_shadow = trace.deviation.reference_not_finite == 0,
                     .shadow_largest = trace.deviation.reference_largest,
                     .loss_scale = record_.state.loss_scale});
  return faults_.size() - 1;
}

void FaultFinder::convict(FaultId fault) {
  if (fault) faults_[*fault].is_harmful = true;
}

}  // namespace wafersim

#include "session/run/divergence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace wafersim {
namespace {

/// A dynamic loss scale may well skip so many steps before it has found its level.
constexpr int64_t kFewSteps = 4;

std::string cure_for_overflow(Session& session) {
  const Workload& workload = session.workload();
  const auto& onset = session.history().onset;
  const bool precedes_updates =
      onset && onset->step == 0 && onset->site.quantity != Quantity::weights;
  std::string cure = "scale the inputs down";
  if (workload.run.mode == Mode::train && !precedes_updates)
    cure = "lower optimizer.learning_rate, " + cure;
  if (workload.precision.policy.compute.exponent_bits < kBFloat16.exponent_bits) {
    return cure + ", or use --precision mixed_bfloat16, which has float32's range";
  }
  return cure + ", or check the data and the weights for values that are not finite";
}

/// Ends the run, and says where the trouble began.
void diverge(Session& session, std::string symptom, std::string fix, Result& result) {
  Finding finding{.rule = "invalid",
                  .message = std::move(symptom),
                  .fix = std::move(fix),
                  .step = session.history().steps - 1};
  if (const auto& onset = session.history().onset) {
    const StepCounts::Site& site = onset->site;
    if (site.overflowed) finding.rule = "overflow";
    finding.layer = result.layers[site.layer].name;
    finding.step = onset->step;
    finding.message += fmt::format("; in step {} it began with {} in the {} of {}", onset->step,
                                   site.overflowed ? "an overflow" : "a NaN",
                                   name_of(site.quantity), *finding.layer);
  } else {
    finding.fix = "remove the NaNs and infinities from the data and the weights, or " + finding.fix;
  }
  finding.fix =
      "`wafersim diagnose`, with the same arguments, finds the op and a cure; or " + finding.fix;
  result.fail(Status::diverged, std::move(finding));
}

bool is_finite(const Variable& variable) {
  return std::ranges::all_of(variable.values, [](float value) { return std::isfinite(value); });
}

/// A constant may well be infinite, as an attention mask is.
bool are_trained_weights_finite(Session& session) {
  const auto& declared = session.compiled(Mode::train).step.variables;
  for (size_t i = 0; i < declared.size(); ++i) {
    const bool moves = declared[i].gradient || declared[i].is_statistic;
    if (moves && !is_finite(session.variables()[i])) return false;
  }
  return true;
}

}  // namespace

void check_loss(Session& session, const StepOutput& output, Result& result) {
  const auto loss = float(output.mean_loss());
  if (std::isfinite(loss)) return;
  diverge(session,
          fmt::format("the loss is {} in step {}", std::isnan(loss) ? "NaN" : "infinite",
                      session.history().steps - 1),
          cure_for_overflow(session), result);
}

void check_training(Session& session, Result& result) {
  const Workload& workload = session.workload();
  if (!are_trained_weights_finite(session)) {
    diverge(session, "the final weights are not finite", cure_for_overflow(session), result);
    return;
  }

  const History& history = session.history();
  const int64_t excess = history.skipped_steps - session.loss_scaler().settling_steps();
  const bool never_trained = history.updates == 0 && (excess > 0 || history.steps > kFewSteps);
  if (!never_trained && (excess <= 0 || excess < history.updates)) return;

  std::string fix = "lower precision.loss_scale, or set it to dynamic";
  if (workload.precision.scaling == Precision::Scaling::dynamic) {
    fix = excess > 0 ? cure_for_overflow(session)
                     : "raise run.steps, since the scale is still falling";
  }
  const std::string message = fmt::format(
      "{} of {} steps were skipped, because their gradients overflowed; the loss scale is {}",
      format_exact(history.skipped_steps), format_exact(history.steps),
      session.loss_scaler().scale());
  if (never_trained) {
    diverge(session, message, fix, result);
  } else {
    result.warn("steps-skipped", message, fix);
  }
}

void warn_of_saturation(Session& session, Result& result) {
  const Workload& workload = session.workload();
  const std::vector<LayerCounts>& counts = session.history().counts;
  const auto first = std::ranges::find_if(
      counts, [](const LayerCounts& layer) { return left_range(layer[Quantity::activations]); });
  if (result.status != Status::ok || first == counts.end()) return;
  const auto layer = int(first - counts.begin());
  const auto hides_faults = [&](const Tensor& tensor) {
    return tensor.layer == layer && tensor.format.hides_faults();
  };
  if (std::ranges::none_of(session.compiled(workload.run.mode).step.graph.tensors, hides_faults)) {
    return;
  }
  const std::string& name = result.layers[layer].name;
  result.warn("saturated",
              fmt::format("activations of {} left their format's range, which made finite but "
                          "wrong numbers of them",
                          name),
              "`wafersim diagnose` finds the op, says if it does harm, and tries cures");
  result.findings.back().layer = name;
}

}  // namespace wafersim

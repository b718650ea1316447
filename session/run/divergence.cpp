#include "session/run/divergence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace wafersim {
namespace {

bool went_wrong(const NumericCounts& counts) { return counts.overflows > 0 || counts.nans > 0; }

std::string cure_for_overflow(const Workload& workload) {
  std::string cure = "scale the inputs down";
  if (workload.run.mode == Mode::train) cure = "lower optimizer.learning_rate, " + cure;
  if (workload.precision.policy.compute.exponent_bits < kBFloat16.exponent_bits) {
    return cure + ", or use --precision mixed_bfloat16, which has float32's range";
  }
  return cure + ", or check the data and the weights for values that are not finite";
}

/// Blames the first layer that made a value that is not finite.
void diverge(Session& session, std::span<const NumericCounts> counts, std::string_view symptom,
             Result& result) {
  Finding finding{.rule = "invalid",
                  .message = std::string(symptom),
                  .fix = cure_for_overflow(session.workload()),
                  .step = session.history().steps - 1};
  if (const auto first = std::ranges::find_if(counts, went_wrong); first != counts.end()) {
    finding.layer = result.layers[first - counts.begin()].name;
    if (first->overflows > 0) finding.rule = "overflow";
    finding.message += fmt::format("; the first layer with {} is {}",
                                   first->overflows > 0 ? "an overflow" : "a NaN", *finding.layer);
  } else {
    finding.fix = "remove the NaNs and infinities from the data and the weights, or " + finding.fix;
  }
  result.fail(Status::diverged, std::move(finding));
}

bool is_finite(const Variable& variable) {
  return std::ranges::all_of(variable.values, [](float value) { return std::isfinite(value); });
}

}  // namespace

void check_loss(Session& session, const StepOutput& output, Result& result) {
  const History& history = session.history();
  if (std::isfinite(history.losses.back())) return;
  // If this step made nothing of the kind, it inherited weights that an earlier one spoilt.
  const bool arose_now = std::ranges::any_of(output.counts, went_wrong);
  diverge(session, arose_now ? output.counts : history.counts,
          fmt::format("the loss is {} in step {}",
                      std::isnan(history.losses.back()) ? "NaN" : "infinite", history.steps - 1),
          result);
}

void check_training(Session& session, Result& result) {
  const History& history = session.history();
  if (!std::ranges::all_of(session.variables(), [](const Variable& variable) {
        return !variable.is_weight() || is_finite(variable);
      })) {
    diverge(session, history.counts, "the final weights are not finite", result);
    return;
  }

  const int64_t excess = history.skipped_steps - session.loss_scaler().settling_steps();
  if (excess <= 0 || excess < history.updates) return;
  const Workload& workload = session.workload();
  const std::string fix = workload.precision.scaling == Precision::Scaling::dynamic
                              ? cure_for_overflow(workload)
                              : "lower precision.loss_scale, or set it to dynamic";
  const std::string message = fmt::format(
      "{} of {} steps were skipped, because their gradients overflowed; the loss scale "
      "is {}",
      format_exact(history.skipped_steps), format_exact(history.steps),
      session.loss_scaler().scale());
  if (history.updates > 0) {
    result.warn("steps-skipped", message, fix);
  } else {
    result.fail(Status::diverged, {.rule = "overflow", .message = message, .fix = fix, .step = 0});
  }
}

}  // namespace wafersim

#include <cmath>

#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/optimizers/update_rules.h"
#include "graph/portable_math.h"

namespace wafersim {

namespace {

/// The weight that an average which began at zero has gathered by the end of this step.
double bias_correction(double beta, const StepState& state) {
  return 1 - power(beta, static_cast<double>(state.updates + 1));
}

double read_beta(Section& arguments, std::string_view key, double fallback) {
  const double beta = arguments.number(key, fallback, 0, 1);
  if (beta == 1) {
    arguments.require(key).refuse("with a beta of 1 the average never moves", "use one below 1");
  }
  return beta;
}

}  // namespace

UpdateRule read_adam(Section& arguments, Convention convention) {
  using ops::Value;
  const double beta_1 = read_beta(arguments, "beta_1", 0.9);
  const double beta_2 = read_beta(arguments, "beta_2", 0.999);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);
  const bool amsgrad = arguments.boolean("amsgrad", false);

  // PyTorch corrects the deviation before it adds epsilon, and Keras afterwards, in the step size.
  const bool corrects_first = convention == Convention::pytorch;
  const auto deviation_correction = [=](const StepState& state) {
    return 1 / std::sqrt(bias_correction(beta_2, state));
  };
  const auto step_size = [=](const StepState& state) {
    const double size = state.learning_rate / bias_correction(beta_1, state);
    return corrects_first ? size : size / deviation_correction(state);
  };

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const auto average = [&](std::string_view slot, double beta, const Value& x) {
      return scope.advance(slot, [&](const Value& old) { return old + (x - old) * (1 - beta); });
    };
    const Value mean = average("momentum", beta_1, gradient);
    Value square = average("velocity", beta_2, gradient * gradient);
    if (amsgrad) {
      square =
          scope.advance("velocity_hat", [&](const Value& old) { return maximum(old, square); });
    }
    Value deviation = sqrt(square);
    if (corrects_first)
      deviation = deviation * scope.scalar("deviation_correction", deviation_correction);
    return weight - mean * scope.scalar("step_size", step_size) / (deviation + epsilon);
  };
}

}  // namespace wafersim

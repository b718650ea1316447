#include <cmath>

#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/optimizers/optimizer_type.h"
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

ops::Value average(UpdateScope& scope, std::string_view slot, double beta, const ops::Value& x) {
  return scope.advance(slot, [&](const ops::Value& old) { return old + (x - old) * (1 - beta); });
}

/// Nadam's momentum, which rises towards beta.
struct RisingMomentum {
  double beta;
  double decay;

  double at(int64_t step) const {
    return beta * (1 - power(0.96, decay * static_cast<double>(step)) / 2);
  }

  /// As `bias_correction`.
  double gathered(int64_t steps) const {
    constexpr double kNegligible = 0x1p-53;
    double product = 1;
    for (int64_t step = 1; step <= steps && product > kNegligible; ++step) product *= at(step);
    return 1 - product;
  }
};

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
    const Value mean = average(scope, "momentum", beta_1, gradient);
    Value square = average(scope, "velocity", beta_2, gradient * gradient);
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

UpdateRule read_adamax(Section& arguments, Convention convention) {
  using ops::Value;
  const double beta_1 = read_beta(arguments, "beta_1", 0.9);
  const double beta_2 = read_beta(arguments, "beta_2", 0.999);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);
  const bool keeps_epsilon = convention == Convention::pytorch;
  const auto step_size = [=](const StepState& state) {
    return state.learning_rate / bias_correction(beta_1, state);
  };

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const Value mean = average(scope, "momentum", beta_1, gradient);
    const Value norm = scope.advance("norm", [&](const Value& old) {
      return maximum(beta_2 * old, keeps_epsilon ? abs(gradient) + epsilon : abs(gradient));
    });
    return weight -
           mean * scope.scalar("step_size", step_size) / (keeps_epsilon ? norm : norm + epsilon);
  };
}

UpdateRule read_nadam(Section& arguments, Convention /*convention*/) {
  using ops::Value;
  const RisingMomentum momentum{read_beta(arguments, "beta_1", 0.9),
                                arguments.number("momentum_decay", 1, 0, kLargestFloat)};
  const double beta_2 = read_beta(arguments, "beta_2", 0.999);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);
  const auto of_mean = [=](const StepState& state) {
    const int64_t next = state.updates + 2;
    return state.learning_rate * momentum.at(next) / momentum.gathered(next);
  };
  const auto of_gradient = [=](const StepState& state) {
    const int64_t step = state.updates + 1;
    return state.learning_rate * (1 - momentum.at(step)) / momentum.gathered(step);
  };
  const auto correction = [=](const StepState& state) {
    return 1 / std::sqrt(bias_correction(beta_2, state));
  };

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const Value mean = average(scope, "momentum", momentum.beta, gradient);
    const Value square = average(scope, "velocity", beta_2, gradient * gradient);
    const Value deviation = sqrt(square) * scope.scalar("deviation_correction", correction);
    const Value ahead = mean * scope.scalar("step_size", of_mean);
    const Value step = ahead + gradient * scope.scalar("gradient_step_size", of_gradient);
    return weight - step / (deviation + epsilon);
  };
}

}  // namespace

std::vector<OptimizerType> adam_optimizers() {
  return {{"adam", read_adam},
          {.name = "adamw", .read = read_adam, .weight_decay = 0.004},
          {"adamax", read_adamax},
          {"nadam", read_nadam}};
}

}  // namespace wafersim

#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/optimizers/optimizer_type.h"

namespace wafersim {
namespace {

UpdateRule read_adagrad(Section& arguments, Convention convention) {
  using ops::Value;
  const double initial = arguments.number("initial_accumulator_value", 0.1, 0, kLargestFloat);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const Value squares = scope.advance_from(
        initial, "accumulator", [&](const Value& old) { return old + gradient * gradient; });
    const Value norm =
        convention == Convention::keras ? sqrt(squares + epsilon) : sqrt(squares) + epsilon;
    return weight - scope.learning_rate() * gradient / norm;
  };
}

UpdateRule read_adadelta(Section& arguments, Convention /*convention*/) {
  using ops::Value;
  const double rho = arguments.number("rho", 0.95, 0, 1);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const auto with_square = [&](const Value& old, const Value& x) {
      return rho * old + (1 - rho) * (x * x);
    };
    const Value of_gradients = scope.advance(
        "accumulated_grad", [&](const Value& old) { return with_square(old, gradient); });
    Value step;
    scope.advance("accumulated_delta_var", [&](const Value& old) {
      step = sqrt(old + epsilon) * gradient / sqrt(of_gradients + epsilon);
      return with_square(old, step);
    });
    return weight - scope.learning_rate() * step;
  };
}

}  // namespace

std::vector<OptimizerType> adagrad_optimizers() {
  return {{"adagrad", read_adagrad}, {"adadelta", read_adadelta}};
}

}  // namespace wafersim

#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/optimizers/optimizer_type.h"

namespace wafersim {
namespace {

UpdateRule read_rmsprop(Section& arguments, Convention convention) {
  using ops::Value;
  const double rho = arguments.number("rho", 0.9, 0, 1);
  const double momentum = arguments.number("momentum", 0, 0, 1);
  const double epsilon = arguments.number("epsilon", 1e-7, 0, kLargestFloat);
  const bool centered = arguments.boolean("centered", false);

  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const auto average = [&](std::string_view slot, const Value& x) {
      return scope.advance(slot, [&](const Value& old) { return rho * old + (1 - rho) * x; });
    };
    Value variance = average("velocity", gradient * gradient);
    if (centered) {
      const Value mean = average("average_gradient", gradient);
      variance = variance - mean * mean;
    }
    const Value deviation =
        convention == Convention::keras ? sqrt(variance + epsilon) : sqrt(variance) + epsilon;
    const Value step = scope.learning_rate() * gradient / deviation;
    if (momentum == 0) return weight - step;
    return weight -
           scope.advance("momentum", [&](const Value& old) { return momentum * old + step; });
  };
}

}  // namespace

std::vector<OptimizerType> rmsprop_optimizers() { return {{"rmsprop", read_rmsprop}}; }

}  // namespace wafersim

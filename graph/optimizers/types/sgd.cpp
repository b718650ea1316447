#include "graph/ops/ops.h"
#include "graph/optimizers/optimizer_type.h"

namespace wafersim {
namespace {

UpdateRule read_sgd(Section& arguments, Convention) {
  using ops::Value;
  const double momentum = arguments.number("momentum", 0, 0, 1);
  const bool nesterov = arguments.boolean("nesterov", false);
  if (arguments.boolean("rate_after_momentum", false) && momentum > 0) {
    return [=](const ops::Value& weight, const ops::Value& gradient, UpdateScope& scope) {
      const ops::Value sum = scope.advance(
          "momentum", [&](const ops::Value& old) { return old * momentum + gradient; });
      return weight - (nesterov ? sum * momentum + gradient : sum) * scope.learning_rate();
    };
  }
  return [=](const Value& weight, const Value& gradient, UpdateScope& scope) {
    const Value step = gradient * scope.learning_rate();
    if (momentum == 0) return weight - step;
    const auto push = [&](const Value& velocity) { return velocity * momentum - step; };
    const Value velocity = scope.advance("momentum", push);
    return weight + (nesterov ? push(velocity) : velocity);
  };
}

}  // namespace

std::vector<OptimizerType> sgd_optimizers() { return {{"sgd", read_sgd, /*learning_rate=*/0.01}}; }

}  // namespace wafersim

#include "graph/optimizers/optimizer.h"

#include <utility>

#include "graph/choice.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/optimizers/optimizer_type.h"

namespace wafersim {
namespace {

constexpr std::string_view kConventions[] = {"keras", "pytorch"};

/// As in Keras, the weight shrinks before the update, and the gradient knows nothing of it.
UpdateRule with_weight_decay(UpdateRule update, double decay) {
  return [=](const ops::Value& weight, const ops::Value& gradient, UpdateScope& scope) {
    const ops::Value shrinkage = scope.scalar(
        "weight_decay", [=](const StepState& state) { return decay * state.learning_rate; });
    return update(weight - weight * shrinkage, gradient, scope);
  };
}

Clipping read_clipping(Section& arguments) {
  constexpr std::pair<std::string_view, Clipping::Of> kKeys[] = {
      {"clipvalue", Clipping::Of::each_element},
      {"clipnorm", Clipping::Of::each_norm},
      {"global_clipnorm", Clipping::Of::global_norm}};
  Clipping clipping;
  for (const auto& [key, of] : kKeys) {
    const auto given = arguments.find(key);
    if (!given) continue;
    if (clipping.of != Clipping::Of::nothing) {
      given->refuse("the gradients are clipped in another way already",
                    "keep one of clipvalue, clipnorm and global_clipnorm");
    }
    clipping = {of, given->number(0, kLargestFloat)};
    if (clipping.limit == 0)
      given->refuse("no gradient would be left", "raise it, or leave it out");
  }
  return clipping;
}

}  // namespace

Optimizer read_optimizer(const Setting& setting) {
  auto [arguments, name] =
      TypeWithArguments(setting.is_null() ? Setting::parse("sgd", "the default") : setting);
  const OptimizerType& type = choose(name, all_optimizers());
  const auto rate = arguments.find("learning_rate");
  const auto convention = arguments.find("convention");

  Optimizer optimizer{
      .type = std::string(type.name),
      .learning_rate = rate ? read_schedule(*rate) : constant_schedule(type.learning_rate),
      .update = type.read(arguments, convention
                                         ? static_cast<Convention>(convention->choice(kConventions))
                                         : Convention::keras)};
  optimizer.clipping = read_clipping(arguments);
  const double decay = arguments.number("weight_decay", type.weight_decay, 0, kLargestFloat);
  if (decay > 0) optimizer.update = with_weight_decay(optimizer.update, decay);
  arguments.finish();
  return optimizer;
}

}  // namespace wafersim

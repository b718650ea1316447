#include "graph/layers/regularizer.h"

#include "graph/choice.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {

using ops::Value;

Value Regularizer::penalty(const Value& weight) const {
  const auto first = [&] { return l1 * reduce(Combine::sum, abs(weight), {}, kFloat32); };
  const auto second = [&] { return l2 * contract(weight, weight, {}, kFloat32); };
  return stop_gradient(l2 == 0 ? first() : l1 == 0 ? second() : first() + second());
}

Value Regularizer::gradient(const Value& weight) const {
  const auto first = [&] { return select(less(weight, 0), -l1, l1 * less(0, weight)); };
  const auto second = [&] { return 2 * l2 * weight; };
  return l2 == 0 ? first() : l1 == 0 ? second() : first() + second();
}

std::optional<Regularizer> read_regularizer(const Setting& setting) {
  constexpr struct {
    std::string_view name;
    bool l1;
    bool l2;
  } kTypes[] = {{"l1", true, false}, {"l2", false, true}, {"l1_l2", true, true}};

  TypeWithArguments given(setting);
  const auto& type = choose(given.type, kTypes);
  const bool both = type.l1 && type.l2;
  // Keras 2 would take 0.01 for each, and Keras 3 nothing.
  if (both && !given.arguments.find("l1") && !given.arguments.find("l2")) {
    given.arguments.finish();
    setting.refuse("l1_l2 has no factors", "write {type: l1_l2, l1: 0.01, l2: 0.01}");
  }
  const auto factor = [&](std::string_view key) {
    return given.arguments.number(key, both ? 0 : 0.01, 0, kLargestFloat);
  };
  const Regularizer regularizer{type.l1 ? factor("l1") : 0, type.l2 ? factor("l2") : 0};
  given.arguments.finish();
  return regularizer.l1 > 0 || regularizer.l2 > 0 ? std::optional(regularizer) : std::nullopt;
}

}  // namespace wafersim

#include "graph/step/step_update.h"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;
using Gradient = PendingChanges::Gradient;

/// The factor that brings a norm down to the limit; 1 if it is not above it.
Value shrinkage(const Value& squared_norm, double limit) {
  return limit / maximum(sqrt(squared_norm), limit);
}

class UpdateBuilder final : UpdateScope {
 public:
  UpdateBuilder(const PendingChanges& changes, ops::Builder& builder, StepScalars& scalars,
                StepGraph& step)
      : changes_(changes), builder_(builder), scalars_(scalars), step_(step) {}

  void build(const Optimizer& optimizer) {
    if (changes_.scaled) step_.overflow = builder_.output("overflow", any_overflow());
    if (optimizer.clipping.of == Clipping::Of::global_norm) {
      global_shrinkage_ = shrinkage(global_squared_norm(), optimizer.clipping.limit);
    }
    for (const auto& weight : changes_.gradients | std::views::reverse) update(weight, optimizer);
    for (const auto& [layer, variable, next] : changes_.states) {
      builder_.enter(layer, MemoryKind::optimizer);
      commit(variable, next);
    }
  }

 private:
  /// A running maximum, which travels from layer to layer as the activations do.
  Value any_overflow() {
    std::optional<Value> so_far;
    for (const auto& weight : changes_.gradients) {
      builder_.enter(weight.layer, MemoryKind::gradients);
      const Value here = cast(reduce(Combine::maximum, not_finite(weight.gradient), {}), kFloat32);
      so_far = so_far ? maximum(*so_far, here) : here;
    }
    return changes_.reads_status_flag ? maximum(*so_far, status_flag()) : *so_far;
  }

  /// The host clears it for each step.
  Value status_flag() {
    const Value flag = scalars_.get("status_flag", kFloat32, [](const StepState&) { return 0.0; });
    builder_.make_status_flag(flag);
    return flag;
  }

  Value inverse_loss_scale(Format format) {
    return scalars_.get("inverse_loss_scale", format,
                        [](const StepState& state) { return 1 / state.loss_scale; });
  }

  /// Of the reported loss, in the weight's format.
  Value true_gradient(const Gradient& weight) {
    Value gradient = cast(weight.gradient, weight.master.format());
    if (changes_.scaled) gradient = gradient * inverse_loss_scale(gradient.format());
    return weight.regularizer ? gradient + weight.regularizer->gradient(weight.master) : gradient;
  }

  /// Of the true gradient, in float32. Where it can, it makes no wide copy of that.
  Value squared_norm(const Gradient& weight) {
    const Value terms = stored(weight.regularizer ? true_gradient(weight) : weight.gradient);
    Value sum = contract(terms, terms, {}, kFloat32);
    if (weight.regularizer || !changes_.scaled) return sum;
    return sum * inverse_loss_scale(kFloat32) * inverse_loss_scale(kFloat32);
  }

  /// A running sum, which travels as the overflow flag does.
  Value global_squared_norm() {
    std::optional<Value> so_far;
    for (const auto& weight : changes_.gradients) {
      builder_.enter(weight.layer, MemoryKind::gradients);
      const Value here = squared_norm(weight);
      so_far = so_far ? *so_far + here : here;
    }
    return *so_far;
  }

  Value clipped_gradient(const Gradient& weight, const Clipping& clipping) {
    std::optional<Value> factor = global_shrinkage_;
    if (clipping.of == Clipping::Of::each_norm) {
      factor = shrinkage(squared_norm(weight), clipping.limit);
    }
    if (factor) factor = cast(*factor, weight.master.format());
    const Value gradient = true_gradient(weight);
    if (clipping.of == Clipping::Of::each_element) {
      return minimum(maximum(gradient, -clipping.limit), clipping.limit);
    }
    return factor ? gradient * *factor : gradient;
  }

  void update(const Gradient& weight, const Optimizer& optimizer) {
    builder_.enter(weight.layer, MemoryKind::optimizer);
    updating_ = &weight;
    const Value gradient = clipped_gradient(weight, optimizer.clipping);
    const Value next = optimizer.update(weight.master, gradient, *this);
    pending_.emplace_back(weight.master, next);
    for (const auto& [variable, value] : std::exchange(pending_, {})) commit(variable, value);
  }

  /// Time must not depend on values, so a step that overflowed does the work and discards it.
  void commit(const Value& variable, const Value& next) {
    builder_.assign(variable, step_.overflow
                                  ? select(builder_.value_of(*step_.overflow), variable, next)
                                  : next);
  }

  Value advance_from(double initial, std::string_view slot, const Next& next) override {
    const StepGraph::Variable owner = step_.variables[updating_->variable];
    const Value& weight = updating_->master;
    const Value state = builder_.variable(fmt::format("{}/{}", owner.weight, slot), weight.shape,
                                          weight.format(), MemoryKind::optimizer);
    step_.variables.push_back(
        {state.id, owner.layer, owner.weight, std::string(slot), {.centre = initial}});
    return pending_.emplace_back(state, next(state)).second;
  }

  Value scalar(std::string_view name, StepScalar value) override {
    return scalars_.get(name, updating_->master.format(), std::move(value));
  }

  const PendingChanges& changes_;
  ops::Builder& builder_;
  StepScalars& scalars_;
  StepGraph& step_;
  std::optional<Value> global_shrinkage_;
  const Gradient* updating_ = nullptr;
  std::vector<std::pair<Value, Value>> pending_;  ///< Its variables, each with the next value.
};

}  // namespace

Value StepScalars::get(std::string_view name, Format format, StepScalar value) {
  const std::string key =
      format == kFloat32 ? std::string(name) : fmt::format("{}/{}", name, name_of(format));
  if (!declared_.contains(key)) {
    declared_[key] = builder_.input(key, {}, format, /*batched=*/false);
    step_.scalars.push_back({declared_[key].id, std::move(value)});
  }
  return declared_[key];
}

void append_update(const PendingChanges& changes, const Optimizer& optimizer, ops::Builder& builder,
                   StepScalars& scalars, StepGraph& step) {
  UpdateBuilder(changes, builder, scalars, step).build(optimizer);
}

}  // namespace wafersim

#include "graph/step/step_graph.h"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "base/error.h"
#include "graph/ops/gradients.h"
#include "graph/ops/ops.h"
#include "graph/step/chip_arithmetic.h"
#include "graph/step/forward_pass.h"
#include "graph/step/step_size.h"
#include "graph/step/step_update.h"

namespace wafersim {
namespace {

using ops::Value;

std::vector<std::string> layer_names(const Model& model, Mode mode) {
  std::vector<std::string> names;
  for (const Layer& layer : model.layers) names.push_back(layer.name);
  if (mode != Mode::predict) names.emplace_back(kLossLayer);
  return names;
}

void check_mode(const Model& model, Mode mode) {
  if (mode != Mode::predict && !model.has_loss()) {
    throw InputError(model.origin,
                     fmt::format("run.mode is {}, but the model has no loss",
                                 kModeNames[static_cast<size_t>(mode)]),
                     "add model.loss, or set run.mode: predict");
  }
}

/// What is added up or cast to make a masked gradient is masked too. That reaches the products,
/// which can then skip, and no mask is lost with a tensor that is fused away.
void mask_parts_of_gradients(Graph& graph) {
  for (const Op& op : graph.ops | std::views::reverse) {
    const Tensor& whole = graph.tensors[op.output.tensor];
    if (op.kind != Op::Kind::elementwise || whole.kind != MemoryKind::gradients ||
        whole.mask.empty()) {
      continue;
    }
    for (const Access& part : op.inputs) {
      ensure(part.axes == op.output.axes && part.windows.empty(),
             "a gradient's parts lie as it does");
      graph.tensors[part.tensor].mask = whole.mask;
    }
  }
}

class StepBuilder {
 public:
  StepBuilder(const Model& model, const Precision& precision, Mode mode, int64_t batch_size)
      : model_(model),
        precision_(precision),
        mode_(mode),
        batch_size_(batch_size),
        builder_(layer_names(model, mode)),
        scalars_(builder_, step_) {}

  StepGraph build(const Optimizer& optimizer) && {
    const ForwardPass forward =
        append_forward_pass(model_, precision_, mode_, batch_size_, builder_, step_);
    give_predictions(forward);
    if (mode_ != Mode::predict) step_.losses = builder_.output("losses", losses(forward));
    if (mode_ == Mode::train)
      append_update(backward(forward), optimizer, builder_, scalars_, step_);
    step_.graph = std::move(builder_).finish();
    mask_parts_of_gradients(step_.graph);
    apply_chip_arithmetic(precision_, step_.graph);
    return std::move(step_);
  }

 private:
  int loss_layer() const { return static_cast<int>(model_.layers.size()); }

  Value batched_input(std::string name, Shape shape, Format format) {
    shape.insert(shape.begin(), batch_size_);
    return builder_.input(std::move(name), std::move(shape), format, /*batched=*/true);
  }

  void give_predictions(const ForwardPass& forward) {
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      if (mode_ == Mode::train && !model_.outputs[i].fetch) continue;
      builder_.enter(model_.outputs[i].layer);
      step_.predictions.push_back(
          builder_.output(numbered("predictions", i), forward.outputs[i].value));
    }
  }

  Value losses(const ForwardPass& forward) {
    const Format format = precision_.policy_of(kLossLayer).master;
    builder_.enter(loss_layer());
    std::optional<Value> total;
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      const auto& [layer, loss, weight, fetch] = model_.outputs[i];
      if (!loss) continue;
      const Value labels =
          batched_input(numbered("labels", step_.labels.size()), loss->label_shape,
                        loss->labels == Loss::Labels::class_numbers ? kFloat32 : format);
      step_.labels.push_back(labels.id);
      Value part = loss->per_sample(forward.outputs[i], labels, format);
      if (weight != 1) part = part * weight;
      total = total ? *total + part : part;
    }
    for (const Value& term : forward.loss_terms) total = *total + cast(term, format);
    return *total;
  }

  PendingChanges backward(const ForwardPass& forward) {
    PendingChanges changes{.scaled = precision_.scaling != Precision::Scaling::none,
                           .reads_status_flag = precision_.status_flag};
    const Value losses = builder_.value_of(*step_.losses);
    Value seed = batched_input("sample_weights", {}, losses.format());
    step_.sample_weights = seed.id;
    builder_.enter(loss_layer(), MemoryKind::gradients);
    if (changes.scaled) {
      seed = seed * scalars_.get("loss_scale", seed.format(),
                                 [](const StepState& state) { return state.loss_scale; });
    }

    // The gradients of a weight's several uses add up in the format in which it is kept.
    std::vector<Value> sources;
    for (const WeightInUse& weight : forward.weights) {
      if (weight.trained)
        sources.push_back(weight.copies.size() == 1 ? weight.copies[0] : weight.master);
    }
    const auto found = gradients(losses, seed, sources);
    auto next = found.begin();
    for (const WeightInUse& weight : forward.weights) {
      if (weight.latest.id != weight.master.id) {
        changes.states.push_back({weight.layer, weight.master, weight.latest});
        step_.variables[weight.variable].is_statistic = true;
      }
      // As in Keras, a weight that leads to no loss stays as it is.
      if (const auto gradient = weight.trained ? *next++ : std::nullopt) {
        builder_.set_mask(*gradient, weight.master.tensor().mask);
        step_.variables[weight.variable].gradient = stored(*gradient).id;
        changes.gradients.push_back(
            {weight.layer, weight.variable, weight.master, *gradient, weight.regularizer});
      }
    }
    if (changes.gradients.empty()) {
      throw InputError(model_.origin, "the model has no weights to train",
                       "add a trainable dense layer before the loss, or set run.mode: eval");
    }
    return changes;
  }

  const Model& model_;
  const Precision& precision_;
  Mode mode_;
  int64_t batch_size_;
  ops::Builder builder_;
  StepGraph step_;
  StepScalars scalars_;
};

}  // namespace

std::vector<float> StepGraph::initial_values(const Variable& variable, uint64_t seed) const {
  const Tensor& tensor = graph.tensors[variable.tensor];
  auto values = wafersim::initial_values(variable.initializer, tensor.shape, seed, tensor.name);
  if (tensor.format != kFloat32) {
    for (float& value : values) value = round_to(tensor.format, value);
  }
  tensor.mask.apply(tensor.shape, values);
  return values;
}

StepGraph build_step_graph(const Model& model, const Precision& precision,
                           const Optimizer& optimizer, Mode mode, int64_t batch_size) {
  check_mode(model, mode);
  if (const auto excess = excess_of_step(model, batch_size)) {
    throw InputError(model.origin, excess->cause, excess->fix);
  }
  return StepBuilder(model, precision, mode, batch_size).build(optimizer);
}

}  // namespace wafersim

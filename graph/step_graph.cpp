#include "graph/step_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "graph/limits.h"
#include "graph/ops/gradients.h"
#include "graph/ops/ops.h"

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
  if (mode != Mode::predict && !model.loss) {
    throw InputError(model.origin,
                     fmt::format("run.mode is {}, but the model has no loss",
                                 kModeNames[static_cast<size_t>(mode)]),
                     "add model.loss, or set run.mode: predict");
  }
  const auto learns = [](const Layer& layer) { return layer.trainable && !layer.weights.empty(); };
  if (mode == Mode::train && std::ranges::none_of(model.layers, learns)) {
    throw InputError(model.origin, "the model has no weights to train",
                     "add a trainable dense layer, or set run.mode: eval");
  }
}

void check_batch_size(const Model& model, int64_t batch_size) {
  int64_t work = element_count(model.input_shape) + model.flops_per_sample();
  for (const Layer& layer : model.layers) work += element_count(layer.output_shape);
  if (const int64_t largest = kMaxStepWork / work; batch_size > largest) {
    throw InputError(
        model.origin,
        fmt::format("a batch of {} is past this model's limit of {}", batch_size, largest),
        "use a smaller data.batch_size or a smaller model");
  }
}

/// A weight that training changes.
struct Trained {
  int layer;
  size_t variable;  ///< Its place among the step's variables.
  Value master;
  Value copy;  ///< In the format in which the layer computes. Gradients are taken of this.
  Value gradient;
};

class StepBuilder final : UpdateScope {
 public:
  StepBuilder(const Model& model, const Precision& precision, Mode mode, int64_t batch_size)
      : model_(model),
        precision_(precision),
        mode_(mode),
        batch_size_(batch_size),
        builder_(layer_names(model, mode)) {}

  StepGraph build(const Optimizer& optimizer) && {
    const LayerOutput output = forward();
    if (mode_ != Mode::train) step_.predictions = builder_.output("predictions", output.value);
    if (mode_ != Mode::predict) step_.losses = builder_.output("losses", losses(output));
    if (mode_ == Mode::train) {
      backward(builder_.value_of(*step_.losses));
      if (scaled()) step_.overflow = builder_.output("overflow", any_overflow());
      for (const Trained& weight : trained_ | std::views::reverse) update(weight, optimizer);
    }
    step_.graph = std::move(builder_).finish();
    return std::move(step_);
  }

 private:
  bool scaled() const { return precision_.scaling != Precision::Scaling::none; }

  Value batched_input(std::string name, Shape shape, Format format) {
    shape.insert(shape.begin(), batch_size_);
    return builder_.input(std::move(name), std::move(shape), format, /*batched=*/true);
  }

  LayerOutput forward() {
    // The host's rows can be read in any shape, so the work starts after the leading reshapes.
    const int count = static_cast<int>(model_.layers.size());
    int first = 0;
    while (first < count && model_.layers[first].only_reshapes) ++first;
    const int reader = std::min(first, count - 1);
    builder_.enter(reader);
    LayerOutput output{batched_input(
        "input", first == 0 ? model_.input_shape : model_.layers[first - 1].output_shape,
        precision_.policy_of(model_.layers[reader].name).compute)};
    step_.input = output.value.id;

    for (int layer = first; layer < count; ++layer) {
      LayerOutput next = apply_layer(layer, output.value);
      // A layer that does nothing leaves the logits within the loss's reach.
      if (next.value.id != output.value.id) output = std::move(next);
    }
    return output;
  }

  LayerOutput apply_layer(int number, const Value& input) {
    const Layer& layer = model_.layers[number];
    const Policy& policy = precision_.policy_of(layer.name);
    builder_.enter(number);
    LayerCall call{.input = layer.only_reshapes ? input : cast(input, policy.compute),
                   .policy = policy,
                   .training = mode_ == Mode::train,
                   .layer = number};
    for (const auto& [name, shape, initializer] : layer.weights) {
      const Value master = builder_.variable(name, shape, policy.master, MemoryKind::weights);
      call.weights.push_back(cast(master, policy.compute));
      if (layer.trainable) {
        trained_.push_back({number, step_.variables.size(), master, call.weights.back()});
      }
      step_.variables.push_back({master.id, layer.name, name, "", initializer});
    }
    return layer.apply(call);
  }

  int loss_layer() const { return static_cast<int>(model_.layers.size()); }

  Value losses(const LayerOutput& output) {
    const Loss& loss = *model_.loss;
    const Format format = precision_.policy_of(kLossLayer).master;
    builder_.enter(loss_layer());
    const Value labels = batched_input(
        "labels", loss.label_shape, loss.labels == Loss::Labels::class_numbers ? kFloat32 : format);
    step_.labels = labels.id;
    return loss.per_sample(output, labels, format);
  }

  void backward(const Value& losses) {
    Value seed = batched_input("sample_weights", {}, losses.format());
    step_.sample_weights = seed.id;
    builder_.enter(loss_layer(), MemoryKind::gradients);
    if (scaled()) {
      seed = seed * shared_scalar("loss_scale", seed.format(),
                                  [](const StepState& state) { return state.loss_scale; });
    }

    std::vector<Value> copies;
    for (const Trained& weight : trained_) copies.push_back(weight.copy);
    const auto found = gradients(losses, seed, copies);
    for (size_t i = 0; i < trained_.size(); ++i) {
      ensure(found[i].has_value(), "the loss does not depend on a weight");
      trained_[i].gradient = *found[i];
    }
  }

  /// A running maximum, which travels from layer to layer as the activations do.
  Value any_overflow() {
    std::optional<Value> so_far;
    for (const Trained& weight : trained_) {
      builder_.enter(weight.layer, MemoryKind::gradients);
      const Value here = cast(reduce(Combine::maximum, not_finite(weight.gradient), {}), kFloat32);
      so_far = so_far ? maximum(*so_far, here) : here;
    }
    return *so_far;
  }

  void update(const Trained& weight, const Optimizer& optimizer) {
    builder_.enter(weight.layer, MemoryKind::optimizer);
    updating_ = &weight;
    Value gradient = cast(weight.gradient, weight.master.format());
    if (scaled()) {
      gradient = gradient * scalar("inverse_loss_scale",
                                   [](const StepState& state) { return 1 / state.loss_scale; });
    }
    const Value next = optimizer.update(weight.master, gradient, *this);
    pending_.emplace_back(weight.master, next);

    // Time must not depend on values, so a step that overflowed does the work and discards it.
    for (const auto& [variable, value] : std::exchange(pending_, {})) {
      builder_.assign(variable, step_.overflow
                                    ? select(builder_.value_of(*step_.overflow), variable, value)
                                    : value);
    }
  }

  Value advance(std::string_view slot, const std::function<Value(const Value&)>& next) override {
    const StepGraph::Variable owner = step_.variables[updating_->variable];
    const Value& weight = updating_->master;
    const Value state = builder_.variable(fmt::format("{}/{}", owner.weight, slot), weight.shape,
                                          weight.format(), MemoryKind::optimizer);
    step_.variables.push_back({state.id, owner.layer, owner.weight, std::string(slot)});
    return pending_.emplace_back(state, next(state)).second;
  }

  Value scalar(std::string_view name, StepScalar value) override {
    return shared_scalar(name, updating_->master.format(), std::move(value));
  }

  Value shared_scalar(std::string_view name, Format format, StepScalar value) {
    const std::string key =
        format == kFloat32 ? std::string(name) : fmt::format("{}/{}", name, name_of(format));
    if (!scalars_.contains(key)) {
      scalars_[key] = builder_.input(key, {}, format, /*batched=*/false);
      step_.scalars.push_back({scalars_[key].id, std::move(value)});
    }
    return scalars_[key];
  }

  const Model& model_;
  const Precision& precision_;
  Mode mode_;
  int64_t batch_size_;
  ops::Builder builder_;
  StepGraph step_;
  std::vector<Trained> trained_;
  std::map<std::string, Value> scalars_;
  const Trained* updating_ = nullptr;
  std::vector<std::pair<Value, Value>> pending_;  ///< Its variables, each with the next value.
};

}  // namespace

std::vector<float> StepGraph::initial_values(const Variable& variable, uint64_t seed) const {
  const Tensor& tensor = graph.tensors[variable.tensor];
  auto values = wafersim::initial_values(variable.initializer, tensor.shape, seed, tensor.name);
  if (tensor.format != kFloat32) {
    for (float& value : values) value = round_to(tensor.format, value);
  }
  return values;
}

StepGraph build_step_graph(const Model& model, const Precision& precision,
                           const Optimizer& optimizer, Mode mode, int64_t batch_size) {
  check_mode(model, mode);
  check_batch_size(model, batch_size);
  return StepBuilder(model, precision, mode, batch_size).build(optimizer);
}

}  // namespace wafersim

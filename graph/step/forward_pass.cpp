#include "graph/step/forward_pass.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/model/host_layers.h"
#include "graph/ops/composed.h"

namespace wafersim {
namespace {

using ops::Value;

/// Something for each input and each layer of a model.
template <typename T>
class PerNode {
 public:
  explicit PerNode(const Model& model)
      : inputs_(model.inputs.size()), items_(inputs_ + model.layers.size()) {}

  T& operator[](ModelNode node) { return items_[node.number + (node.is_input() ? 0 : inputs_)]; }

 private:
  size_t inputs_;
  std::vector<T> items_;
};

constexpr ModelNode layer_node(int number) { return {ModelNode::Kind::layer, number}; }

class ForwardBuilder {
 public:
  ForwardBuilder(const Model& model, const Precision& precision, Mode mode, int64_t batch_size,
                 ops::Builder& builder, StepGraph& step)
      : model_(model),
        precision_(precision),
        mode_(mode),
        batch_size_(batch_size),
        builder_(builder),
        step_(step),
        readers_(model),
        results_(model) {
    for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
      for (const ModelNode& input : model.layers[layer].inputs) readers_[input].push_back(layer);
    }
    // An output counts as read by its own layer.
    for (const ModelOutput& output : model.outputs) {
      readers_[layer_node(output.layer)].push_back(output.layer);
    }
  }

  ForwardPass build() && {
    for (const HostChain& chain : host_chains(model_)) declare_input(chain);
    for (int layer = 0; layer < std::ssize(model_.layers); ++layer) {
      if (!results_[layer_node(layer)]) results_[layer_node(layer)] = apply_layer(layer);
      step_.layer_outputs.push_back(results_[layer_node(layer)]->value.id);
      if (*model_.layers[layer].once) computed_.emplace(model_.layers[layer].name, layer);
    }
    for (const ModelOutput& output : model_.outputs) {
      const LayerOutput& result = *results_[layer_node(output.layer)];
      builder_.enter(output.layer);
      pass_.outputs.push_back(result.value.batched() ? result
                                                     : LayerOutput{in_batch(result.value)});
      step_.layer_outputs[output.layer] = pass_.outputs.back().value.id;
    }
    return std::move(pass_);
  }

 private:
  const Policy& policy_of(int layer) const {
    static const Policy float32;
    return model_.layers[layer].exact ? float32 : precision_.policy_of(model_.layers[layer].name);
  }

  void declare_input(const HostChain& chain) {
    const int number = chain.front().number;
    const std::vector<int>& readers = readers_[chain.back()];
    const Format wanted = policy_of(readers.front()).compute;
    const bool host_rounds =
        !model_.inputs[number].whole &&
        std::ranges::all_of(readers, [&](int layer) { return policy_of(layer).compute == wanted; });

    Shape shape = model_.shape_of(chain.back());
    shape.insert(shape.begin(), batch_size_);
    builder_.enter(readers.front());
    const Value input = builder_.input(model_.inputs[number].name, shape,
                                       host_rounds ? wanted : kFloat32, /*batched=*/true);
    step_.inputs.push_back(input.id);
    for (const ModelNode& node : chain) results_[node] = LayerOutput{input};
  }

  /// Gives each sample what was computed once.
  Value in_batch(const Value& x) const {
    Shape shape = x.shape;
    shape.front() = batch_size_;
    return x.batched() ? x : for_each_sample(x, shape);
  }

  Value input_of(const Layer& layer, size_t input, const Policy& policy) {
    const Value& given = results_[layer.inputs[input]]->value;
    const bool as_it_is = (layer.work != Layer::Work::computes && layer.inputs.size() == 1) ||
                          std::ranges::count(layer.ids, input, &Layer::Ids::input) > 0;
    const Value value = as_it_is ? given : cast(given, policy.compute);
    return *layer.once ? value : in_batch(value);
  }

  /// The weight's place in `pass_.weights`, where it is added unless it is there.
  size_t find_weight(int number, const LayerWeight& weight) {
    if (weight.borrowed()) return places_.at({weight.owner, weight.name_at_owner()});
    const Layer& layer = model_.layers[number];
    if (const auto known = places_.find({layer.name, weight.name}); known != places_.end()) {
      return known->second;
    }
    const Value master =
        builder_.variable(weight.name, weight.shape, policy_of(number).master, MemoryKind::weights);
    if (const double share = model_.sparsity_of(layer); weight.is_kernel() && share > 0) {
      builder_.set_mask(master,
                        SparsityMask::drawn(weight.shape.size(), share, master.tensor().name));
    }
    pass_.weights.push_back({.layer = number,
                             .variable = step_.variables.size(),
                             .trained = layer.trainable && weight.learned() && !weight.frozen,
                             .master = master,
                             .latest = master,
                             .regularizer = weight.regularizer});
    if (weight.regularizer && layer.trainable) {
      pass_.loss_terms.push_back(weight.regularizer->penalty(master));
    }
    step_.variables.push_back({master.id, layer.name, weight.name, "", weight.initializer});
    return places_[{layer.name, weight.name}] = pass_.weights.size() - 1;
  }

  Value weight_of(int layer, const LayerWeight& weight, const Policy& policy) {
    const bool computes =
        weight.use == LayerWeight::Use::cast || weight.use == LayerWeight::Use::fixed;
    const Format format = computes ? policy.compute : policy.master;
    if (weight.computed) {
      const Value& output = results_[layer_node(computed_.at(weight.owner))]->value;
      return cast(reshape(output, weight.shape), format);
    }
    WeightInUse& used = pass_.weights[find_weight(layer, weight)];
    used.copies.push_back(cast(used.latest, format));
    builder_.set_mask(used.copies.back(), used.master.tensor().mask);
    return used.copies.back();
  }

  LayerOutput apply_layer(int number) {
    const Layer& layer = model_.layers[number];
    builder_.enter(number);
    LayerCall call{.policy = policy_of(number),
                   .training = mode_ == Mode::train,
                   .trainable = layer.trainable,
                   .layer = number};
    for (size_t input = 0; input < layer.inputs.size(); ++input) {
      call.inputs.push_back(input_of(layer, input, call.policy));
    }
    for (const LayerWeight& weight : layer.weights) {
      call.weights.push_back(weight_of(number, weight, call.policy));
    }

    LayerOutput output = layer.apply(call);
    output.value = stored(output.value);
    for (const auto& [weight, next] : output.updates) {
      WeightInUse& state = pass_.weights[find_weight(number, layer.weights[weight])];
      state.latest = stored(cast(next, state.master.format()));
    }
    for (const Value& term : output.loss_terms) pass_.loss_terms.push_back(term);
    // A layer that does nothing leaves the logits within the loss's reach.
    const LayerOutput& before = *results_[layer.inputs.front()];
    return output.value.id == before.value.id ? before : output;
  }

  const Model& model_;
  const Precision& precision_;
  Mode mode_;
  int64_t batch_size_;
  ops::Builder& builder_;
  StepGraph& step_;
  ForwardPass pass_;
  PerNode<std::vector<int>> readers_;
  PerNode<std::optional<LayerOutput>> results_;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places_;  ///< By layer and name.
  std::map<std::string_view, int> computed_;  ///< The layers whose output can serve as a weight.
};

}  // namespace

ForwardPass append_forward_pass(const Model& model, const Precision& precision, Mode mode,
                                int64_t batch_size, ops::Builder& builder, StepGraph& step) {
  return ForwardBuilder(model, precision, mode, batch_size, builder, step).build();
}

}  // namespace wafersim

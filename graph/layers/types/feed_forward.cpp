#include <algorithm>
#include <cmath>

#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/layers/token_layers.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"
#include "graph/transformer/expert_routing.h"

// A feed-forward network, and a mixture of such networks.

namespace wafersim {
namespace {

using ops::Value;

class FeedForwardPass {
 public:
  /// Gives the layer its weights, for so many rows of each sample.
  FeedForwardPass(Layer& layer, const FeedForward& how, int64_t rows,
                  std::optional<int64_t> experts, Section* arguments,
                  const std::string& prefix = {})
      : how_(how) {
    const int64_t width = layer.output_shape.back();
    const auto add = [&](const char* name, int64_t inputs, int64_t outputs) {
      return add_projection(layer, prefix + name,
                            {rows, {inputs}, {outputs}, how.use_bias, experts}, arguments);
    };
    if (how.gated) gate_ = add("gate", width, how.units);
    up_ = add("up", width, how.units);
    down_ = add("down", how.units, width);
  }

  Value operator()(const LayerCall& call, const Value& x) const {
    const Value first = gate_.value_or(up_)(call.weights, x);
    const auto second = gate_ ? std::optional(up_(call.weights, x)) : std::nullopt;
    const Value active = how_.activation(first, call.policy).value;
    const Value hidden = second ? active * *second : active;
    return down_(call.weights, apply_dropout(hidden, call, how_.dropout));
  }

 private:
  FeedForward how_;
  std::optional<Projection> gate_;
  Projection up_;
  Projection down_;
};

/// Qwen2's expert for all tokens.
class SharedExpert {
 public:
  SharedExpert(Layer& layer, const FeedForward& how, Section* arguments)
      : network_(layer, how, layer.output_shape[0], {}, arguments, "shared_"),
        scale_(add_projection(layer, "shared_scale",
                              {layer.output_shape[0], {layer.output_shape[1]}, {1}, false},
                              arguments)) {}

  Value operator()(const LayerCall& call) const {
    return network_(call, call.input()) * sigmoid(scale_(call.weights, call.input()));
  }

 private:
  FeedForwardPass network_;
  Projection scale_;
};

FeedForward read_feed_forward(Section& arguments) {
  const auto dropout = arguments.find("dropout");
  const auto activation = arguments.find("activation");
  return {.units = arguments.require("units").integer(1, kMaxUnits),
          .activation = activation ? read_activation(*activation) : activation_named("silu"),
          .use_bias = arguments.boolean("use_bias", false),
          .dropout = dropout ? read_dropout_rate(*dropout) : 0};
}

int64_t capacity_of(const Experts& experts, int64_t tokens) {
  if (!experts.capacity_factor) return tokens;
  const double wanted = *experts.capacity_factor * static_cast<double>(tokens * experts.top_k) /
                        static_cast<double>(experts.count);
  return static_cast<int64_t>(std::clamp<double>(std::ceil(wanted), 1, tokens));
}

}  // namespace

Layer feed_forward_layer(const Shape& input, const FeedForward& how, Section* arguments) {
  Layer layer{.output_shape = input};
  const FeedForwardPass network(layer, how, element_count(input) / input.back(), {}, arguments);
  layer.apply = [=](const LayerCall& call) { return LayerOutput{network(call, call.input())}; };
  return layer;
}

Experts read_experts(Section& arguments, int64_t count, std::string_view top_k_key) {
  // Each choice is a few more ops.
  constexpr int64_t kMostChoices = 64;
  Experts experts{.count = count,
                  .top_k = arguments.integer(top_k_key, std::min<int64_t>(2, count), 1,
                                             std::min(count, kMostChoices)),
                  .normalized = arguments.boolean("normalize_gates", true),
                  .balance_loss = arguments.number("balance_loss", 0, 0, kLargestFloat),
                  .shared_units = arguments.integer("shared_units", 0, 0, kMaxUnits)};
  if (const auto factor = arguments.find("capacity_factor")) {
    experts.capacity_factor = factor->number(0, kLargestFloat);
    if (experts.capacity_factor == 0) {
      factor->refuse("the experts would take no tokens", "use 1 for an even share, or more");
    }
  }
  return experts;
}

Layer experts_layer(const Shape& input, const Experts& experts, const FeedForward& each,
                    Section* arguments) {
  const int64_t tokens = input[0];
  const ExpertChoice choice{experts.top_k, capacity_of(experts, tokens), experts.normalized};
  Layer layer{.output_shape = input, .expert_capacity = choice.capacity};
  const Projection router =
      add_projection(layer, "router", {tokens, {input[1]}, {experts.count}, false}, arguments);
  const FeedForwardPass network(layer, each, choice.capacity * experts.count, experts.count,
                                arguments);
  std::optional<SharedExpert> shared;
  if (experts.shared_units > 0) {
    shared.emplace(layer,
                   FeedForward{experts.shared_units, each.activation, each.gated, each.use_bias},
                   arguments);
  }
  layer.apply = [=](const LayerCall& call) {
    const ExpertRouting routing(router(call.weights, call.input()), choice, call.policy.master);
    LayerOutput output{routing.combine(network(call, routing.dispatch(call.input())))};
    if (shared) output.value = output.value + (*shared)(call);
    if (experts.balance_loss > 0) output.loss_terms = {routing.imbalance() * experts.balance_loss};
    return output;
  };
  return layer;
}

namespace {

Layer read_gated_feed_forward(Section& arguments, const Shape& input) {
  return feed_forward_layer(input, read_feed_forward(arguments), &arguments);
}

Layer read_mixture_of_experts(Section& arguments, const Shape& input) {
  require_tokens(arguments, input);
  refuse_above(kMaxUnits, static_cast<double>(input[0]), "tokens", arguments.setting());
  const int64_t count = arguments.require("num_experts").integer(1, kMaxUnits);
  FeedForward each = read_feed_forward(arguments);
  each.gated = arguments.boolean("gated", true);
  return experts_layer(input, read_experts(arguments, count, "top_k"), each, &arguments);
}

}  // namespace

std::vector<LayerType> feed_forward_layers() {
  return {{"gated_feed_forward", unary<read_gated_feed_forward>},
          {"mixture_of_experts", unary<read_mixture_of_experts>}};
}

}  // namespace wafersim

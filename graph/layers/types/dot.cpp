#include <fmt/ranges.h>

#include "graph/layers/activations.h"
#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/projection.h"
#include "graph/ops/einsum.h"
#include "graph/ops/ops.h"

// Products of one activation with another.

namespace wafersim {
namespace {

using ops::Value;

Value of_unit_length(const Value& x, int axis, Format master) {
  constexpr double kLeastSquare = 1e-12;
  const Value wide = cast(x, master);
  const Value square = reduce_along(Combine::sum, wide * wide, axis);
  return cast(wide / sqrt(maximum(square, kLeastSquare)), x.format());
}

Layer read_unit_normalization(Section& arguments, const Shape& input) {
  const int axis = read_axis(arguments, input);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return LayerOutput{of_unit_length(call.input(), axis, call.policy.master)};
          }};
}

Layer read_dot(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 2, 2);
  const Setting given = arguments.require("axes");
  const std::vector<Setting> each = given.is_list() ? given.items() : std::vector{given, given};
  if (each.size() != 2) given.refuse("there are two inputs", "give one axis, or one for each");
  const int axes[] = {read_axis(each[0], inputs[0]), read_axis(each[1], inputs[1])};
  const int64_t summed = inputs[0][axes[0] - 1];
  if (summed != inputs[1][axes[1] - 1]) {
    given.refuse(fmt::format("these axes of {} and {} differ in size", inputs[0], inputs[1]),
                 "name axes of one size");
  }
  const bool normalizes = arguments.boolean("normalize", false);

  Shape output;
  std::string terms[] = {"#", "#"};
  std::string result = "#";
  for (const int factor : {0, 1}) {
    for (int axis = 1; axis <= std::ssize(inputs[factor]); ++axis) {
      terms[factor] += axis == axes[factor] ? '+' : static_cast<char>('a' + output.size());
      if (axis == axes[factor]) continue;
      result += terms[factor].back();
      output.push_back(inputs[factor][axis - 1]);
    }
  }
  Layer layer{.output_shape = output.empty() ? Shape{1} : output};
  output.push_back(summed);
  add_multiply_adds(layer, output);
  layer.apply = [=, shape = layer.output_shape](const LayerCall& call) {
    const auto factor = [&](int i) {
      return normalizes ? of_unit_length(call.inputs[i], axes[i], call.policy.master)
                        : call.inputs[i];
    };
    const Value first = factor(0);
    const Value product =
        einsum(fmt::format("{},{}->{}", terms[0], terms[1], result), first, factor(1));
    return LayerOutput{reshape(product, call.batch_of(shape))};
  };
  return layer;
}

Layer read_dot_attention(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 2, 3);
  for (const Shape& input : inputs) require_tokens(arguments, input);
  const Shape& query = inputs[0];
  const Shape& value = inputs[1];
  if (inputs.back() != Shape{value[0], query[1]}) {
    refuse_at(arguments, "inputs", fmt::format("the shapes {} do not match", inputs),
              "list query, value and key; keys are as many as values, and as wide as queries");
  }
  const bool causal = arguments.boolean("use_causal_mask", false);
  const auto given_rate = arguments.find("dropout");
  const double rate = given_rate ? read_dropout_rate(*given_rate) : 0;
  const std::optional<int> seed = read_dropout_seed(arguments);

  Layer layer{.output_shape = {query[0], value[1]}};
  if (arguments.boolean("use_scale", false)) layer.weights = {{"scale", {}, {.centre = 1}}};
  add_multiply_adds(layer, {query[0], value[0], query[1] + value[1]});
  layer.apply = [=](const LayerCall& call) {
    Value scores = einsum("bqd,bkd->bqk", call.input(), call.inputs.back());
    if (!call.weights.empty()) scores = scores * call.weights[0];
    std::vector<ops::Mask> masks;
    if (causal) {
      const Value query_place = index(scores, 1);
      masks.push_back({less(query_place, index(scores, 2))});
    }
    const Value shares = softmax(scores, 2, call.policy.master, masks);
    return LayerOutput{
        einsum("bqk,bkd->bqd", apply_dropout(shares, call, rate, seed), call.inputs[1])};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> dot_layers() {
  return {{"attention", read_dot_attention},
          {"dot", read_dot, {"Dot", R"({"axes": null, "normalize": false})"}},
          {"unit_normalization",
           unary<read_unit_normalization>,
           {"UnitNormalization", R"({"axis": -1})", KerasMask::kept}}};
}

}  // namespace wafersim

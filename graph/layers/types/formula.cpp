#include "graph/formula/formula.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/operands.h"
#include "graph/ops/composed.h"

namespace wafersim {
namespace {

using ops::Operand;
using ops::Value;

size_t place_of(const std::string& name, std::span<const std::string> names) {
  return std::ranges::find(names, name) - names.begin();
}

Operand compute(const Formula& formula, std::span<const std::string> names,
                std::span<const Value> values) {
  if (formula.is_variable()) return values[place_of(formula.variable, names)];
  if (formula.variables().empty()) return evaluate(formula, {});
  FormulaFunction::Operands operands;
  for (const Formula& each : formula.arguments) operands.push_back(compute(each, names, values));
  if (std::ranges::any_of(operands, [](const Operand& x) { return x.value.has_value(); })) {
    return formula.function->of_operands(operands);
  }
  FormulaFunction::Numbers numbers{};
  std::ranges::transform(operands, numbers.begin(), &Operand::constant);
  return formula.function->of_numbers(numbers);
}

/// Gives a batch the axes that a result of this rank has, so that the batch stays the first.
Value with_sample_rank(const Value& x, size_t rank) {
  Shape sample(rank + 1 - x.shape.size(), 1);
  sample.insert(sample.end(), x.shape.begin() + 1, x.shape.end());
  return broadcast_samples(x, sample);
}

/// The key `shape`, or else the least that a result has.
Shape read_least_shape(Section& arguments) {
  const auto given = arguments.find("shape");
  return given ? read_tensor_shape(*given) : Shape{1};
}

Layer read_formula_layer(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 1, kMostFormulaInputs);
  const Setting text = arguments.require("formula");
  const Formula formula = read_formula(text);
  Layer layer{.weights = read_own_tensors(arguments)};
  std::vector<std::string> names;
  for (size_t input = 0; input < inputs.size(); ++input) names.push_back(input_letter(input));
  for (LayerWeight& weight : layer.weights) {
    weight.is_elementwise = true;
    names.push_back(weight.name);
  }

  const std::vector<Shape> shapes = operand_shapes(inputs, layer.weights);
  std::vector<Shape> used{read_least_shape(arguments)};
  for (const std::string& name : formula.variables()) {
    if (place_of(name, names) == names.size()) {
      text.refuse(fmt::format("'{}' is no input, weight or constant of this layer", name),
                  fmt::format("use {}, or add it to `inputs`, `weights` or `constants`",
                              fmt::join(names, ", ")));
    }
    used.push_back(shapes[place_of(name, names)]);
  }
  const Shape output = layer.output_shape = broadcast_shape(arguments, used);
  const auto is_input = [&](const auto& name) { return place_of(name, names) < inputs.size(); };
  const bool uses_inputs = std::ranges::any_of(formula.variables(), is_input);
  if (!uses_inputs) layer.once = arguments.boolean("once", false);

  layer.apply = [=, once = layer.once](const LayerCall& call) {
    std::vector<Value> values = operands_of(call);
    for (Value& x : std::span(values).first(call.inputs.size())) {
      if (x.shape.size() <= output.size()) x = with_sample_rank(x, output.size());
    }
    const Operand y = compute(formula, names, values);
    const Value result =
        y.value ? *y.value
                : cast(filled(*call.input().builder, {1}, y.constant), call.policy.compute);
    return LayerOutput{as_output(result, call, output, once.value_or(!call.input().batched()))};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> formula_layers() { return {{"formula", read_formula_layer}}; }

}  // namespace wafersim

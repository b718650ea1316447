#include "graph/ops/einsum.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/operands.h"
#include "graph/layers/projection.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// The letters of the two factors and of the result.
using Terms = std::array<std::string, 3>;

Terms read_terms(const Setting& equation) {
  std::string text = equation.text();
  std::erase(text, ' ');
  const size_t comma = text.find(',');
  const size_t arrow = text.find("->");
  const auto refuse = [&] {
    equation.refuse("this is not two factors and a result, each with its own letter for each axis",
                    "write one such as \"td,sd->ts\", without the batch");
  };
  if (comma >= arrow || arrow == std::string::npos) refuse();
  const Terms terms{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1),
                    text.substr(arrow + 2)};
  for (const std::string& term : terms) {
    for (const char letter : term) {
      const bool is_letter = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
      if (!is_letter || std::ranges::count(term, letter) > 1) refuse();
    }
  }
  return terms;
}

std::map<char, int64_t> extents_of(const Terms& terms, const std::vector<Shape>& factors,
                                   const Setting& equation) {
  std::map<char, int64_t> extents;
  for (size_t factor = 0; factor < factors.size(); ++factor) {
    const Shape& shape = factors[factor];
    bool fits = terms[factor].size() == shape.size();
    for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
      fits = extents.try_emplace(terms[factor][axis], shape[axis]).first->second == shape[axis];
    }
    if (fits) continue;
    equation.refuse(
        fmt::format("this does not fit factors of shape {}", fmt::join(factors, " and ")),
        "give each axis of a sample a letter, and share one only between equal sizes");
  }
  refuse_above(kMaxAxes - 1, extents.size(), "letters", equation);
  return extents;
}

Layer read_einsum(Section& arguments, const std::vector<Shape>& inputs) {
  Layer layer{.weights = read_own_tensors(arguments)};
  const std::vector<Shape> factors = operand_shapes(inputs, layer.weights);
  if (factors.size() != 2) {
    refuse_at(arguments, "inputs", fmt::format("a product has 2 factors, not {}", factors.size()),
              "give two inputs, or one input and one of `weights` or `constants`");
  }
  const Setting equation = arguments.require("equation");
  const Terms terms = read_terms(equation);
  const std::map<char, int64_t> extents = extents_of(terms, factors, equation);
  for (const char letter : terms[2]) {
    if (!extents.contains(letter)) {
      equation.refuse(fmt::format("no factor has the axis '{}'", letter), "remove it");
    }
    layer.output_shape.push_back(extents.at(letter));
  }
  if (terms[2].empty()) layer.output_shape = {1};
  Shape space;
  for (const auto& entry : extents) space.push_back(entry.second);
  add_multiply_adds(layer, space);

  const std::string with_batch =
      fmt::format("#{},{}{}->#{}", terms[0], inputs.size() == 2 ? "#" : "", terms[1], terms[2]);
  layer.apply = [with_batch, output = layer.output_shape](const LayerCall& call) {
    const std::vector<ops::Value> operands = operands_of(call);
    return LayerOutput{
        reshape(einsum(with_batch, operands[0], operands[1]), call.batch_of(output))};
  };
  return layer;
}

}  // namespace

std::vector<LayerType> einsum_layers() { return {{"einsum", read_einsum}}; }

}  // namespace wafersim

#include "graph/layers/projection.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "graph/layers/arguments.h"
#include "graph/layers/joined.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

int64_t bounded(double count) {
  return static_cast<int64_t>(std::min<double>(count, kMaxStepWork));
}

}  // namespace

ops::Value Projection::operator()(std::span<const ops::Value> weights, const ops::Value& x,
                                  int summed) const {
  const ops::Value& matrix = weights[kernel];
  const Shape space =
      joined(x.shape, {matrix.shape.begin() + stacked + summed, matrix.shape.end()});
  std::vector<int> of_matrix(matrix.rank());
  std::iota(of_matrix.begin(), of_matrix.end(), x.rank() - summed - stacked);
  std::vector<int> kept = all_axes(space);
  kept.erase(kept.begin() + x.rank() - summed, kept.begin() + x.rank());

  const ops::Value sums =
      contract(spread(x, space, all_axes(x.shape)), spread(matrix, space, of_matrix), kept);
  return bias ? sums + weights[*bias] : sums;
}

Projection add_projection(Layer& layer, const std::string& name, const ProjectionShape& shape,
                          Section* arguments) {
  const Shape stack = shape.experts ? Shape{*shape.experts} : Shape{};
  // The fans are those of one expert's matrix, however many axes its rows and columns have.
  const Shape fans{bounded(size_of(shape.inputs)), bounded(size_of(shape.outputs))};
  const bool within_limit = size_of(fans) <= kMaxWeightElements;
  LayerWeight kernel{name + "/kernel", joined(stack, joined(shape.inputs, shape.outputs))};
  LayerWeight bias{name + "/bias", joined(stack, shape.outputs)};
  if (within_limit) kernel.initializer = glorot_uniform(fans);
  if (arguments != nullptr) {
    refuse_above(kMaxWeightElements, size_of(kernel.shape), "elements in a weight",
                 arguments->setting());
    kernel = read_weight(*arguments, kernel, "kernel");
    kernel.initializer = read_weight(*arguments, {"kernel", fans, kernel.initializer}).initializer;
    bias = read_weight(*arguments, bias, "bias");
  }

  Projection projection{.kernel = layer.weights.size(), .stacked = shape.experts ? 1 : 0};
  layer.weights.push_back(kernel);
  if (shape.use_bias) {
    projection.bias = layer.weights.size();
    layer.weights.push_back(bias);
  }
  add_multiply_adds(layer, joined(Shape{shape.rows}, fans));
  return projection;
}

void add_multiply_adds(Layer& layer, const Shape& factors) {
  layer.flops_per_sample =
      bounded(static_cast<double>(layer.flops_per_sample) + 2 * size_of(factors));
}

void require_tokens(Section& arguments, const Shape& input) {
  if (input.size() == 2) return;
  refuse_at(arguments, "inputs",
            fmt::format("this layer takes samples of shape [tokens, width], not {}", input),
            "put an embedding or a reshape layer before it");
}

}  // namespace wafersim

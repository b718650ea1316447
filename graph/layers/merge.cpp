#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

// The layers that join their inputs element by element.

namespace wafersim {
namespace {

using ops::Value;

constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

/// The shape to which the samples broadcast, by NumPy's rule.
Shape common_shape(Section& arguments, const std::vector<Shape>& inputs, size_t most = kAnyCount) {
  require_input_count(arguments, inputs, 2, most);
  Shape common(std::ranges::max(inputs, {}, &Shape::size).size(), 1);
  for (const Shape& input : inputs) {
    auto extent = common.end() - std::ssize(input);
    for (const int64_t given : input) {
      if (*extent == 1) *extent = given;
      if (given == *extent++ || given == 1) continue;
      refuse_at(arguments, "inputs",
                fmt::format("the shapes {} do not match", fmt::join(inputs, " and ")),
                "bring them to one shape first, as with a dense or conv2d layer");
    }
  }
  return common;
}

/// Sees a batch of samples with fewer axes as one of this shape.
Value broadcast_samples(const Value& x, Shape shape) {
  shape.insert(shape.begin(), x.shape[0]);
  std::vector<int> axes(x.rank());
  std::iota(axes.begin() + 1, axes.end(), std::ssize(shape) - x.rank() + 1);
  return spread(x, shape, axes);
}

Value fold(Function function, const LayerCall& call, const Shape& shape) {
  Value total = broadcast_samples(call.input(), shape);
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    total = ops::elementwise(function, {total, broadcast_samples(call.inputs[i], shape)});
  }
  return total;
}

Layer merge_layer(Function function, const Shape& shape) {
  return {.output_shape = shape,
          .apply = [=](const LayerCall& call) { return LayerOutput{fold(function, call, shape)}; }};
}

}  // namespace

Layer add_layer(const Shape& output) { return merge_layer(Function::add, output); }

Layer read_add(Section& arguments, const std::vector<Shape>& inputs) {
  return add_layer(common_shape(arguments, inputs));
}

Layer read_subtract(Section& arguments, const std::vector<Shape>& inputs) {
  return merge_layer(Function::subtract, common_shape(arguments, inputs, 2));
}

Layer read_multiply(Section& arguments, const std::vector<Shape>& inputs) {
  return merge_layer(Function::multiply, common_shape(arguments, inputs));
}

Layer read_maximum(Section& arguments, const std::vector<Shape>& inputs) {
  return merge_layer(Function::maximum, common_shape(arguments, inputs));
}

Layer read_minimum(Section& arguments, const std::vector<Shape>& inputs) {
  return merge_layer(Function::minimum, common_shape(arguments, inputs));
}

Layer read_average(Section& arguments, const std::vector<Shape>& inputs) {
  const Shape shape = common_shape(arguments, inputs);
  return {.output_shape = shape, .apply = [=](const LayerCall& call) {
            return LayerOutput{fold(Function::add, call, shape) * (1.0 / call.inputs.size())};
          }};
}

}  // namespace wafersim

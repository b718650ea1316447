#include <limits>

#include "graph/layers/arguments.h"
#include "graph/layers/common_layers.h"
#include "graph/layers/layer_type.h"
#include "graph/layers/operands.h"
#include "graph/ops/ops.h"

// The layers that join their inputs element by element.

namespace wafersim {
namespace {

using ops::Value;

constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

Shape common_shape(Section& arguments, const std::vector<Shape>& inputs, size_t most = kAnyCount) {
  require_input_count(arguments, inputs, 2, most);
  return broadcast_shape(arguments, inputs);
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

namespace {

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

}  // namespace

std::vector<LayerType> merge_layers() {
  return {{"add", read_add, {"Add", "{}", KerasMask::kept}},
          {"average", read_average, {"Average", "{}", KerasMask::kept}},
          {"maximum", read_maximum, {"Maximum", "{}", KerasMask::kept}},
          {"minimum", read_minimum, {"Minimum", "{}", KerasMask::kept}},
          {"multiply", read_multiply, {"Multiply", "{}", KerasMask::kept}},
          {"subtract", read_subtract, {"Subtract", "{}", KerasMask::kept}}};
}

}  // namespace wafersim

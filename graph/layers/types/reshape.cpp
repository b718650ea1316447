#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer reshape_layer(const Shape& output) {
  return {
      .output_shape = output, .work = Layer::Work::reshapes, .apply = [=](const LayerCall& call) {
        return LayerOutput{reshape(call.input(), call.batch_of(output))};
      }};
}

Layer read_flatten(Section& arguments, const Shape& input) {
  require_channels_last(arguments);
  return reshape_layer({element_count(input)});
}

Layer read_reshape(Section& arguments, const Shape& input) {
  const Setting target = arguments.require("target_shape");
  Shape shape;
  for (const Setting& axis : target.items()) shape.push_back(axis.integer(-1, kMaxSampleElements));
  if (shape.empty() || std::ranges::count(shape, 0) > 0 || std::ranges::count(shape, -1) > 1) {
    target.refuse(fmt::format("{} is not the shape of a sample", shape),
                  "give sizes from 1 up, without the batch; one may be -1, for what is left");
  }
  const Shape given = shape;
  const double elements = size_of(input);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = static_cast<int64_t>(elements / -size_of(given));
  }
  if (size_of(shape) != elements) {
    target.refuse(fmt::format("the {} elements of an input of shape {} do not make the shape {}",
                              elements, input, given),
                  "give one sample's shape, without the batch");
  }
  return reshape_layer(shape);
}

}  // namespace

std::vector<LayerType> reshape_layers() {
  return {{"flatten", unary<read_flatten>},
          {"reshape", unary<read_reshape>, {"Reshape", R"({"target_shape": null})"}}};
}

}  // namespace wafersim

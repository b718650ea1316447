#include <fmt/ranges.h>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/ops/windows.h"

namespace wafersim {
namespace {

Layer read_concatenate(Section& arguments, const std::vector<Shape>& inputs) {
  const int axis = read_axis(arguments, inputs.front());
  Shape output = inputs.front();
  int64_t total = 0;
  for (const Shape& input : inputs) {
    if (input.size() == output.size()) output[axis - 1] = input[axis - 1];
    if (input != output) {
      refuse_at(arguments, "inputs",
                fmt::format("the shapes {} differ along other axes than the one that is joined",
                            fmt::join(inputs, " and ")),
                "crop or pad them to one size, or choose another `axis`");
    }
    total += input[axis - 1];
  }
  output[axis - 1] = total;
  return {.output_shape = output, .apply = [=](const LayerCall& call) {
            return LayerOutput{ops::concatenate(call.inputs, axis)};
          }};
}

}  // namespace

std::vector<LayerType> concatenate_layers() {
  return {{"concatenate", read_concatenate, {"Concatenate", R"({"axis": -1})", KerasMask::kept}}};
}

}  // namespace wafersim

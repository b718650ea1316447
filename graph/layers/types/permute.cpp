#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layers/layer_type.h"

namespace wafersim {
namespace {

Layer read_permute(Section& arguments, const Shape& input) {
  const Setting dims = arguments.require("dims");
  std::vector<int> order{0};
  Shape output;
  for (const Setting& axis : dims.items()) {
    order.push_back(static_cast<int>(axis.integer(1, std::ssize(input))));
    output.push_back(input[order.back() - 1]);
  }
  if (!std::ranges::is_permutation(order, all_axes(Shape(input.size() + 1)))) {
    dims.refuse(fmt::format("this does not name each axis of an input of shape {} once", input),
                fmt::format("list the numbers from 1 to {} in the new order", input.size()));
  }
  return {.output_shape = output, .work = Layer::Work::moves, .apply = [=](const LayerCall& call) {
            return LayerOutput{call.input().over(order)};
          }};
}

}  // namespace

std::vector<LayerType> permute_layers() {
  return {{"permute", unary<read_permute>, {"Permute", R"({"dims": null})"}}};
}

}  // namespace wafersim

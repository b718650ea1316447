#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

Layer read_repeat_vector(Section& arguments, const Shape& input) {
  const Shape output{arguments.require("n").integer(1, kMaxUnits), input.back()};
  if (input.size() != 1) refuse_at(arguments, "inputs", "the input is no vector", "flatten it");
  return {.output_shape = output, .work = Layer::Work::moves, .apply = [=](const LayerCall& call) {
            return LayerOutput{spread(call.input(), call.batch_of(output), {0, 2})};
          }};
}

}  // namespace

std::vector<LayerType> repeat_vector_layers() {
  return {{"repeat_vector", unary<read_repeat_vector>, {"RepeatVector", R"({"n": null})"}}};
}

}  // namespace wafersim

#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

// The layers whose output is their input.

namespace wafersim {
namespace {

Layer read_identity(Section& /*arguments*/, const Shape& input) {
  return {.output_shape = input, .work = Layer::Work::moves, .apply = [](const LayerCall& call) {
            return LayerOutput{call.input()};
          }};
}

Layer read_activity_regularization(Section& arguments, const Shape& input) {
  const double l1 = arguments.number("l1", 0, 0, kLargestFloat);
  const double l2 = arguments.number("l2", 0, 0, kLargestFloat);
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            LayerOutput output{call.input()};
            const ops::Value x = cast(call.input(), call.policy.master);
            if (l1 > 0) output.loss_terms.push_back(l1 * reduce(Combine::sum, abs(x), {0}));
            if (l2 > 0) output.loss_terms.push_back(l2 * reduce(Combine::sum, x * x, {0}));
            return output;
          }};
}

}  // namespace

std::vector<LayerType> identity_layers() {
  return {{"activity_regularization",
           unary<read_activity_regularization>,
           {"ActivityRegularization", R"({"l1": 0, "l2": 0})", KerasMask::kept}},
          {"identity", unary<read_identity>, {"Identity", "{}", KerasMask::kept_in_keras3}}};
}

}  // namespace wafersim

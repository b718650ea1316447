#include "graph/layers/layer_types.h"
#include "graph/ops/ops.h"

namespace wafersim {

Layer read_flatten(Section&, const Shape& input) {
  const int64_t elements = element_count(input);
  return {.output_shape = {elements},
          .work = Layer::Work::reshapes,
          .apply = [=](const LayerCall& call) {
            return LayerOutput{reshape(call.input(), {call.input().shape[0], elements})};
          }};
}

}  // namespace wafersim

#include "graph/activations.h"
#include "graph/layers/layer_types.h"

namespace wafersim {

Layer read_softmax(Section& arguments, const Shape& input) {
  // As in Keras, the batch is axis 0.
  const int rank = static_cast<int>(input.size()) + 1;
  int axis = rank - 1;
  if (const auto given = arguments.find("axis")) {
    axis = static_cast<int>(given->integer(-rank, rank - 1) + rank) % rank;
    if (axis == 0) given->refuse("a softmax cannot go across the batch", "use -1, the last axis");
  }
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            return apply_softmax(call.input, axis, call.policy);
          }};
}

}  // namespace wafersim

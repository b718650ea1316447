#include "sim/weight_store.h"

#include <cmath>

namespace wafersim {

Cycle store_cycles(const Dataflow& dataflow, std::span<const int> primitives, const Chip& chip) {
  double bytes = 0;
  for (const int id : primitives) {
    const Primitive& primitive = dataflow.primitives[id];
    for (const auto* operands : {&primitive.inputs, &primitive.outputs}) {
      for (const Access& access : *operands) {
        bytes += static_cast<double>(dataflow.tensors[access.tensor].bytes());
      }
    }
  }
  return static_cast<Cycle>(std::ceil(bytes / chip.io.store_bytes_per_second * chip.clock_hz));
}

}  // namespace wafersim

#include "mapping/moments.h"

#include <algorithm>

#include "base/error.h"

namespace wafersim {

std::vector<Moment> moments_of(const Dataflow& dataflow) {
  std::vector<bool> needs_samples(dataflow.tensors.size());
  const auto is_batched = [&](const Access& access) {
    return dataflow.tensors[access.tensor].batched;
  };
  const auto is_late = [&](const Access& access) -> bool { return needs_samples[access.tensor]; };
  const auto is_variable = [&](const Access& access) {
    return dataflow.tensors[access.tensor].lifetime == Lifetime::variable;
  };

  std::vector<Moment> moments;
  for (const Primitive& primitive : dataflow.primitives) {
    Moment moment = Moment::before_samples;
    if (std::ranges::any_of(primitive.inputs, is_batched) ||
        std::ranges::any_of(primitive.outputs, is_batched)) {
      moment = Moment::with_samples;
    } else if (std::ranges::any_of(primitive.inputs, is_late) ||
               std::ranges::any_of(primitive.outputs, is_variable)) {
      moment = Moment::after_samples;
    }
    for (const Access& output : primitive.outputs) {
      needs_samples[output.tensor] = moment != Moment::before_samples;
    }
    moments.push_back(moment);
  }
  return moments;
}

int64_t batch_size_of(const Dataflow& dataflow) {
  const auto batched = std::ranges::find(dataflow.tensors, true, &Tensor::batched);
  ensure(batched != dataflow.tensors.end(), "a graph has no batch");
  return batched->shape[0];
}

}  // namespace wafersim

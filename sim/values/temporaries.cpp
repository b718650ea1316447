#include "sim/values/temporaries.h"

#include <map>

namespace wafersim {
namespace {

/// For each primitive, the tensors that no later one names.
std::vector<std::vector<TensorId>> last_uses(const Dataflow& dataflow) {
  std::map<TensorId, size_t> last;
  for (size_t index = 0; index < dataflow.primitives.size(); ++index) {
    for (const Access& input : dataflow.primitives[index].inputs) last[input.tensor] = index;
    for (const Access& output : dataflow.primitives[index].outputs) last[output.tensor] = index;
  }
  std::vector<std::vector<TensorId>> ending(dataflow.primitives.size());
  for (const auto& [tensor, index] : last) ending[index].push_back(tensor);
  return ending;
}

}  // namespace

Temporaries::Temporaries(const Dataflow& dataflow) : memory_(dataflow.tensors.size()) {
  const std::vector<std::vector<TensorId>> ending = last_uses(dataflow);
  std::map<float*, int64_t> capacities;
  std::multimap<int64_t, float*> spare;  // By capacity.

  const auto take = [&](int64_t size) {
    if (const auto fit = spare.lower_bound(size); fit != spare.end()) {
      return spare.extract(fit).mapped();
    }
    float* const fresh = buffers_.emplace_back().reserve(size);
    capacities[fresh] = size;
    return fresh;
  };

  for (size_t index = 0; index < dataflow.primitives.size(); ++index) {
    for (const Access& output : dataflow.primitives[index].outputs) {
      const Tensor& tensor = dataflow.tensors[output.tensor];
      if (tensor.lifetime != Lifetime::temporary) continue;
      memory_[output.tensor] = take(element_count(tensor.shape));
    }
    for (const TensorId tensor : ending[index]) {
      if (float* const memory = memory_[tensor]) spare.emplace(capacities[memory], memory);
    }
  }
}

}  // namespace wafersim

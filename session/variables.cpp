#include "session/variables.h"

#include <algorithm>
#include <utility>

#include "base/sha256.h"

namespace wafersim {

Variable Variable::initial(const StepGraph& step, const StepGraph::Variable& variable,
                           uint64_t seed) {
  const Tensor& tensor = step.graph.tensors[variable.tensor];
  Variable made{variable.layer, variable.weight, variable.slot, tensor.shape, tensor.format};
  made.mask = tensor.mask;
  made.assign(initial_values(variable.initializer, tensor.shape, seed, tensor.name));
  return made;
}

void Variable::assign(std::vector<float> given) {
  ensure(std::ssize(given) == element_count(shape), "values of another shape for a variable");
  values = std::move(given);
  mask.apply(shape, values);
  lost.clear();
  if (format == kFloat32) return;
  for (int64_t place = 0; place < std::ssize(values); ++place) {
    const float exact = std::exchange(values[place], round_to(format, values[place]));
    const bool vanished = values[place] == 0 && exact != 0;
    if (vanished || std::abs(values[place] - exact) > std::max(std::abs(exact) / 2, 1.0f)) {
      lost.push_back({place, exact});
    }
  }
}

std::string weights_sha256(std::span<const Variable> variables) {
  Sha256 digest;
  std::string bytes;
  for (const Variable& variable : variables) {
    if (!variable.is_weight()) continue;
    bytes.clear();
    for (const float value : variable.values) {
      const uint32_t bits = encode(variable.format, value);
      for (int byte = 0; byte < variable.format.bytes(); ++byte) bytes += char(bits >> 8 * byte);
    }
    digest.add(bytes);
  }
  return digest.hex();
}

}  // namespace wafersim

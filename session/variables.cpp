#include "session/variables.h"

#include "base/sha256.h"

namespace wafersim {

Variable Variable::initial(const StepGraph& step, const StepGraph::Variable& variable,
                           uint64_t seed) {
  const Tensor& tensor = step.graph.tensors[variable.tensor];
  return {variable.layer, variable.weight, variable.slot,
          tensor.shape,   tensor.format,   step.initial_values(variable, seed),
          tensor.mask};
}

void Variable::assign(std::vector<float> given) {
  ensure(std::ssize(given) == element_count(shape), "values of another shape for a variable");
  values = std::move(given);
  for (float& value : values) value = round_to(format, value);
  mask.apply(shape, values);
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

#include "graph/model/model.h"

#include <fmt/core.h>

#include <algorithm>

namespace wafersim {

const Shape& Model::shape_of(ModelNode node) const {
  return node.is_input() ? inputs[node.number].shape : layers[node.number].output_shape;
}

const Shape& Model::shape_of(const ModelOutput& output) const {
  return layers[output.layer].output_shape;
}

const ModelOutput* Model::scored_output() const {
  const auto found =
      std::ranges::find_if(outputs, [](const ModelOutput& each) { return each.loss.has_value(); });
  return found == outputs.end() ? nullptr : &*found;
}

double Model::sparsity_of(const Layer& layer) const {
  if (layer_sparsity.empty()) return weight_sparsity;
  const auto own = layer_sparsity.find(layer.name);
  return own == layer_sparsity.end() ? 0 : own->second;
}

int64_t Model::parameters() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.parameters();
  return count;
}

int64_t Model::flops_per_sample() const {
  int64_t count = 0;
  for (const Layer& layer : layers) count += layer.flops_per_sample;
  return count;
}

std::string numbered(std::string_view stem, size_t number) {
  return number == 0 ? std::string(stem) : fmt::format("{}_{}", stem, number);
}

}  // namespace wafersim

#include "graph/step/step_size.h"

#include <fmt/core.h>

#include "graph/limits.h"

namespace wafersim {

std::optional<StepExcess> excess_of_step(const Model& model, int64_t batch_size) {
  int64_t work = model.flops_per_sample();
  for (const ModelInput& input : model.inputs) work += element_count(input.shape);
  for (const Layer& layer : model.layers) work += element_count(layer.output_shape);
  const int64_t largest = kMaxStepWork / work;
  if (batch_size <= largest) return {};
  return StepExcess{
      largest,
      fmt::format("a batch of {} has more work than wafersim can count in one step: this model's "
                  "limit is {}",
                  batch_size, largest),
      largest > 0 ? fmt::format("pass --batch {} or less, or lower data.sequence_length", largest)
                  : "lower data.sequence_length, or make the model smaller"};
}

}  // namespace wafersim

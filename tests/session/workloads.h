#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "session/workload/workload.h"
#include "tests/support/scratch.h"

namespace wafersim {

using Changes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// A classifier of 2 inputs and 3 classes, with some keys changed. Its paths lead into `scratch`.
inline Workload small_workload(const Scratch& scratch, Changes changes = {}) {
  constexpr std::string_view kText = R"(
model:
  input: {shape: [2]}
  layers:
    - {type: dense, name: hidden, units: 8, activation: relu}
    - {type: dense, name: logits, units: 3}
  loss: softmax_cross_entropy
data: {batch_size: 4}
optimizer: {type: adam, learning_rate: 0.01}
run: {steps: 6, fidelity: stream, model_dir: out}
)";
  WorkloadDocument document{Setting::parse(kText, "small.yaml", scratch.path()), "small"};
  for (const auto& [key, value] : changes) {
    document.set(key, Setting::parse(value, "--set", scratch.path()));
  }
  return read_workload(document);
}

}  // namespace wafersim

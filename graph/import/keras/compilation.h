#pragma once

#include <string>
#include <vector>

#include "graph/import/keras/network.h"

namespace wafersim::keras {

struct Output {
  Id node = 0;
  std::vector<std::string> names;  ///< By which a map of losses may know it.
};

/// Writes the model's outputs, and the losses and the optimizer that `compile` was given. They
/// matter only in training, so one that has no counterpart is left out with a note.
void write_compilation(const KerasJson& compiled, const std::vector<Output>& outputs,
                       Network& network, Tree& workload);

}  // namespace wafersim::keras

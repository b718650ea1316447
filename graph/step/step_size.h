#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/model/model.h"

namespace wafersim {

/// A step with more work than the simulator's counts can hold.
struct StepExcess {
  int64_t largest_batch = 0;  ///< 0 if even one sample is too much.
  std::string cause;
  std::string fix;
};

std::optional<StepExcess> excess_of_step(const Model& model, int64_t batch_size);

}  // namespace wafersim

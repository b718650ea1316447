#pragma once

#include <vector>

#include "sim/dataflow.h"

namespace wafersim {

/// When in a step a primitive can run.
enum class Moment : uint8_t {
  before_samples,  ///< It needs none of them, as a cast of weights.
  with_samples,    ///< The first axis of its space is the batch.
  after_samples,   ///< It needs sums over all of them, as an update.
};

/// One for each primitive.
std::vector<Moment> moments_of(const Dataflow& dataflow);

int64_t batch_size_of(const Dataflow& dataflow);

}  // namespace wafersim

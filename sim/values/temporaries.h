#pragma once

#include <vector>

#include "pe/vector/aligned_floats.h"
#include "sim/dataflow.h"

namespace wafersim {

/// Memory for the temporaries of a step. Those that are never alive together share it, which keeps
/// a step in the cache.
class Temporaries {
 public:
  explicit Temporaries(const Dataflow& dataflow);

  /// Null for a tensor that is not a temporary, or that nothing writes.
  float* memory_of(TensorId tensor) const { return memory_[tensor]; }

 private:
  std::vector<AlignedFloats> buffers_;
  std::vector<float*> memory_;
};

}  // namespace wafersim

#pragma once

#include <array>
#include <cstdint>

#include "pe/arithmetic.h"

namespace wafersim {

/// The values of one argument.
struct VectorArgument {
  const float* data = nullptr;
  bool uniform = false;  ///< One vector of equal values stands for them all.
};

// These two read and write whole vectors, so memory must reach to the next multiple of kMaxLanes.
// What lies past `count` is not counted. The results may replace the arguments.

/// Computes a function that has arguments, in float32.
NumericCounts apply_vectors(Function function, const std::array<VectorArgument, 3>& arguments,
                            float* results, int64_t count);
RoundingReport round_vectors(Format format, const float* values, float* results, int64_t count);

}  // namespace wafersim

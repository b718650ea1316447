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

/// What stochastic rounding draws its noise from.
struct VectorNoise {
  Dither dither;
  const uint32_t* places = nullptr;  ///< Of each value in its tensor.
};

// These two read and write whole vectors, so memory must reach to the next multiple of kMaxLanes.
// What lies past `count` is not counted.

/// Computes a function that has arguments, in float32, and rounds it. The results must not replace
/// an argument.
NumericCounts apply_vectors(Function function, Format format,
                            const std::array<VectorArgument, 3>& arguments, float* results,
                            int64_t count);
/// The results may replace the values.
RoundingReport round_vectors(Format format, const float* values, float* results, int64_t count,
                             VectorNoise noise = {});

}  // namespace wafersim

#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace wafersim {

// Runs of a few floats, such as the channels of a pixel, are too short to pay for a call of the
// library. These move four at a time, and let the last four overlap those before.

inline constexpr int64_t kQuad = 4;

/// The two runs must not overlap.
[[gnu::always_inline]] inline void copy_run(const float* from, int64_t count, float* to) {
  constexpr int64_t kLong = 64;
  if (count >= kLong) {
    std::memcpy(to, from, count * sizeof(float));
  } else if (count >= kQuad) {
    for (int64_t i = 0; i < count - kQuad; i += kQuad) {
      std::memcpy(to + i, from + i, kQuad * sizeof(float));
    }
    std::memcpy(to + count - kQuad, from + count - kQuad, kQuad * sizeof(float));
  } else if (count > 0) {
    for (const int64_t i : {int64_t{0}, count / 2, count - 1}) to[i] = from[i];
  }
}

[[gnu::always_inline]] inline void fill_run(float value, int64_t count, float* to) {
  if (count >= kQuad) {
    const std::array<float, kQuad> quad{value, value, value, value};
#pragma GCC unroll 4
    for (int64_t i = 0; i < count - kQuad; i += kQuad)
      std::memcpy(to + i, quad.data(), sizeof quad);
    std::memcpy(to + count - kQuad, quad.data(), sizeof quad);
  } else if (count > 0) {
    for (const int64_t i : {int64_t{0}, count / 2, count - 1}) to[i] = value;
  }
}

}  // namespace wafersim

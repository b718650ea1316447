#pragma once

#include <cstdint>

#include "pe/arithmetic.h"
#include "pe/rounding_rule.h"

namespace wafersim {

/// Random numbers that can be drawn in any order: SplitMix64 (Steele, Lea and Flood, 2014), whose
/// state is a counter. The seed, the step and the stream choose where the counter starts.
class RandomStream {
 public:
  constexpr RandomStream(RandomKey key, int stream)
      : start_(draw(draw(draw(0, key.seed), key.step), stream)) {}

  constexpr uint64_t bits(int64_t index) const { return draw(start_, index); }

  /// Uniform in [0, 1). It has no more digits than the format, or it could round up to 1.
  constexpr float uniform(int64_t index, Format format) const {
    const int digits = format.fraction_bits + 1;
    return static_cast<float>(static_cast<int32_t>(bits(index) >> (64 - digits))) *
           power_of_two(-digits);
  }

 private:
  static constexpr uint64_t draw(uint64_t start, uint64_t index) {
    uint64_t state = start + (index + 1) * 0x9e3779b97f4a7c15;
    state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
    state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
    return state ^ (state >> 31);
  }

  uint64_t start_;
};

}  // namespace wafersim

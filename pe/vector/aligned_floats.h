#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace wafersim {

/// The floats in the widest vector of any target, which is also a cache line.
inline constexpr int kMaxLanes = 16;

/// Working memory in which no vector straddles two cache lines.
class AlignedFloats {
 public:
  /// Makes room for at least `count` floats, and returns the first.
  float* reserve(int64_t count) {
    const auto lines = static_cast<size_t>(count / kMaxLanes + 1);
    if (lines > lines_.size()) lines_.resize(lines);
    return reinterpret_cast<float*>(lines_.data());
  }

 private:
  struct alignas(kMaxLanes * sizeof(float)) Line {
    float values[kMaxLanes];
  };
  std::vector<Line> lines_;
};

}  // namespace wafersim

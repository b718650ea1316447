#include "pe/sparsity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "pe/random.h"

namespace wafersim {
namespace {

constexpr double kCircle = 0x1p32;

/// From the last axis back: the fractions of the golden ratio, and of the square roots of 2, 3, 13,
/// 7, 11, 17 and 19. No whole multiples of them cancel, and no simple fraction is near any.
constexpr std::array<uint32_t, kMaxAxes> kSteps{0x9e3779b9, 0x6a09e667, 0xbb67ae85, 0x9b05688c,
                                                0xa54ff53a, 0x510e527f, 0x1f83d9ab, 0x5be0cd19};

/// A larger block is bounded by its halves, which errs by a few elements in so many.
constexpr int64_t kLargestCounted = 2048;
/// Along a longer axis the halves differ too little to be worth counting both.
constexpr int64_t kShortAxis = 128;

}  // namespace

SparsityMask SparsityMask::drawn(size_t rank, double sparsity, std::string_view seed) {
  uint64_t bits = 0;
  for (const char letter : seed) bits = RandomStream({.seed = bits}, letter & 0xff).bits(0);
  return {.steps = {kSteps.rend() - static_cast<ptrdiff_t>(rank), kSteps.rend()},
          .start = static_cast<uint32_t>(bits),
          .arc_end = static_cast<uint32_t>(std::ceil((1 - sparsity) * kCircle) - 1)};
}

double SparsityMask::density() const { return empty() ? 1 : (arc_end + 1.0) / kCircle; }

SparsityMask SparsityMask::in_space(size_t rank, const std::vector<int>& axes) const {
  if (empty()) return {};
  SparsityMask mask{std::vector<uint32_t>(rank), start, arc_end};
  for (size_t axis = 0; axis < steps.size(); ++axis) mask.steps[axes[axis]] += steps[axis];
  return mask;
}

int64_t SparsityMask::most_kept(Shape block) const {
  const int64_t size = element_count(block);
  if (empty()) return size;
  if (size > kLargestCounted) {
    int64_t& longest = *std::ranges::max_element(block);
    const int64_t whole = std::exchange(longest, ceil_div(longest, 2));
    const int64_t larger = most_kept(block);
    if (whole % 2 == 0 || whole > kShortAxis) return std::min(size, 2 * larger);
    --longest;
    return larger + most_kept(block);
  }

  // Moving the block turns all its pointers alike, so this is the most that any arc holds.
  std::vector<uint32_t> pointers{0};
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    const size_t line = pointers.size();
    for (size_t i = 0; i < line * (block[axis] - 1); ++i) {
      pointers.push_back(pointers[i] + steps[axis]);
    }
  }
  std::ranges::sort(pointers);
  int64_t most = 0;
  for (int64_t first = 0; first < size; ++first) {
    while (most < size && pointers[(first + most) % size] - pointers[first] <= arc_end) ++most;
  }
  return most;
}

void SparsityMask::apply(const Shape& shape, std::span<float> values) const {
  if (empty()) return;
  Box rows = Box::whole(shape);
  rows.extent[rows.rank - 1] = 1;
  float* value = values.data();
  rows.for_each_index([&](const PerAxis& row) {
    uint32_t pointer = pointer_at(row);
    for (int64_t i = 0; i < shape.back(); ++i, ++value, pointer += steps.back()) {
      *value = pointer <= arc_end ? *value : 0;
    }
  });
}

}  // namespace wafersim

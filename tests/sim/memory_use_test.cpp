#include "sim/memory_use.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace wafersim {
namespace {

TEST_CASE("the fullest routine is the one that adding up each routine finds") {
  constexpr int kRoutines = 8;
  const std::vector<Tensor> tensors(1);
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<HbmBlock> blocks(6);
    std::array<int64_t, kRoutines> taken{};
    for (HbmBlock& block : blocks) {
      const auto [first, last] = std::minmax({random() % kRoutines, random() % kRoutines});
      block = {0, static_cast<int64_t>(1 + random() % 100), int(first), int(last)};
      for (size_t routine = first; routine <= last; ++routine) taken[routine] += block.bytes;
    }
    CHECK(total_of(bytes_at_fullest(blocks, tensors)) == std::ranges::max(taken));
  }
}

}  // namespace
}  // namespace wafersim

#include "pe/random.h"

#include <set>

#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

/// Pearson's statistic for pairs of draws in 16 by 16 cells. With 255 degrees of freedom, it lies
/// between 170 and 360 all but a few times in 100,000.
bool pairs_are_uniform(const RandomStream& first, const RandomStream& second, int64_t lag) {
  constexpr int kSide = 16;
  constexpr int kPerCell = 200;
  std::array<int, kSide * kSide> cells{};
  for (int64_t i = 0; i < std::ssize(cells) * kPerCell; ++i) {
    const auto row = static_cast<int>(first.uniform(2 * i, kFloat32) * kSide);
    const auto column = static_cast<int>(second.uniform(2 * i + lag, kFloat32) * kSide);
    ++cells.at(row * kSide + column);
  }
  double statistic = 0;
  for (const int count : cells) statistic += std::pow(count - kPerCell, 2) / kPerCell;
  return statistic > 170 && statistic < 360;
}

TEST_CASE("draws are uniform, and independent of their neighbours in every part of the key") {
  const RandomStream stream({.seed = 0, .step = 0}, 0);
  CHECK(pairs_are_uniform(stream, stream, 1));
  CHECK(pairs_are_uniform(stream, stream, int64_t{1} << 32));
  CHECK(pairs_are_uniform(stream, RandomStream({.seed = 1, .step = 0}, 0), 0));
  CHECK(pairs_are_uniform(stream, RandomStream({.seed = 0, .step = 1}, 0), 0));
  CHECK(pairs_are_uniform(stream, RandomStream({.seed = 0, .step = 0}, 1), 0));
}

TEST_CASE("no two small keys share a draw") {
  std::set<uint64_t> draws;
  const Box keys = Box::whole({8, 8, 8, 8});
  PerAxis key{};
  do {
    draws.insert(RandomStream({uint64_t(key[0]), key[1]}, int(key[2])).bits(key[3]));
  } while (keys.advance(key));
  CHECK(std::ssize(draws) == keys.size());
}

TEST_CASE("a draw in a short format is one of its values, and below 1") {
  const RandomStream stream({}, 0);
  std::set<float> draws;
  for (int64_t i = 0; i < 10000; ++i)
    draws.insert(round_to(kBFloat16, stream.uniform(i, kBFloat16)));
  CHECK(draws.size() == 256);
  CHECK(*draws.begin() == 0);
  CHECK(*draws.rbegin() == 255.0f / 256);
}

}  // namespace
}  // namespace wafersim::testing

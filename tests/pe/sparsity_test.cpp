#include "pe/sparsity.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

namespace wafersim {
namespace {

int64_t kept_in(const SparsityMask& mask, const Box& box) {
  int64_t kept = 0;
  box.for_each_index([&](const PerAxis& index) { kept += mask.keeps(index) ? 1 : 0; });
  return kept;
}

TEST_CASE("no block keeps more than its bound, which is near its fair share") {
  std::mt19937 random(0);
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  for (int i = 0; i < 200; ++i) {
    Shape extents(1 + below(4));
    for (int64_t& extent : extents) extent = 1 + below(extents.size() > 2 ? 9 : 90);
    const double sparsity = static_cast<double>(1 + below(99)) / 100;
    const auto mask = SparsityMask::drawn(extents.size(), sparsity, std::to_string(i));
    const int64_t bound = mask.most_kept(extents);
    Box box = Box::whole(extents);
    const auto size = static_cast<double>(box.size());
    CHECK(static_cast<double>(bound) <= (1 - sparsity) * size + 0.01 * size + 10);
    for (int place = 0; place < 10; ++place) {
      for (int axis = 0; axis < box.rank; ++axis) box.origin[axis] = below(100'000);
      CHECK(kept_in(mask, box) <= bound);
    }
  }
}

TEST_CASE("every row and every column of a matrix keeps its share") {
  const auto mask = SparsityMask::drawn(2, 0.75, "dense/kernel");
  for (int64_t line = 0; line < 400; ++line) {
    CHECK(std::abs(kept_in(mask, {2, {line, 0}, {1, 400}}) - 100) <= 4);
    CHECK(std::abs(kept_in(mask, {2, {0, line}, {400, 1}}) - 100) <= 4);
  }
}

TEST_CASE("a mask zeroes what it does not keep, and another seed keeps other elements") {
  const Shape shape{3, 5, 7};
  const auto masked_ones = [&](const SparsityMask& mask) {
    std::vector<float> values(element_count(shape), 1);
    mask.apply(shape, values);
    return values;
  };
  const auto mask = SparsityMask::drawn(shape.size(), 0.5, "a");
  const std::vector<float> values = masked_ones(mask);
  const Box whole = Box::whole(shape);
  whole.for_each_index([&](const PerAxis& index) {
    CHECK(values[whole.place_of(index)] == (mask.keeps(index) ? 1 : 0));
  });
  CHECK(values != masked_ones(SparsityMask::drawn(shape.size(), 0.5, "b")));
  CHECK(std::ranges::count(masked_ones({}), 0) == 0);
}

}  // namespace
}  // namespace wafersim

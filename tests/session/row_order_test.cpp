#include "session/data/row_order.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

namespace wafersim {
namespace {

std::vector<int64_t> take(RowOrder& order, int64_t first, int64_t count) {
  std::vector<int64_t> rows;
  for (int64_t i = 0; i < count; ++i) rows.push_back(order.row_at(first + i));
  return rows;
}

TEST_CASE("without a buffer the rows repeat in the file's order") {
  RowOrder order(3, 0, 1);
  CHECK(take(order, 0, 7) == std::vector<int64_t>{0, 1, 2, 0, 1, 2, 0});
}

TEST_CASE("a pass has every row once, and none before the buffer has reached it") {
  CHECK(rc::check([](uint64_t seed) {
    const auto rows = *rc::gen::inRange<int64_t>(1, 200);
    const auto buffer = *rc::gen::inRange<int64_t>(1, 300);
    RowOrder order(rows, buffer, seed);
    auto pass = take(order, rows * *rc::gen::inRange<int64_t>(0, 5), rows);
    for (int64_t i = 0; i < rows; ++i) RC_ASSERT(pass[i] < i + buffer);

    std::vector<int64_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sort(pass);
    RC_ASSERT(pass == all);
  }));
}

TEST_CASE("passes and seeds differ") {
  RowOrder order(50, 50, 0);
  RowOrder other(50, 50, uint64_t{1} << 32);
  CHECK(take(order, 0, 50) != take(order, 50, 50));
  CHECK(take(order, 0, 50) != take(other, 0, 50));
}

TEST_CASE("the order can be taken up anywhere") {
  RowOrder unbroken(50, 20, 7);
  RowOrder resumed(50, 20, 7);
  const auto rows = take(unbroken, 0, 500);
  CHECK(take(resumed, 333, 167) == std::vector(rows.begin() + 333, rows.end()));
  CHECK(resumed.row_at(int64_t{1} << 60) < 50);
}

}  // namespace
}  // namespace wafersim

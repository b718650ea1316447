#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <vector>

#include "session/plots/demands.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/memory_use.h"
#include "tests/support/compiled_case.h"
#include "tests/support/pick.h"

namespace wafersim::testing {
namespace {

Comb random_comb() { return {pick(0, 9), pick(0, 4), pick(1, 4), pick(1, 4), pick(1, 7)}; }

std::vector<int> places_of(const Comb& comb) {
  std::vector<int> places;
  for (int repeat = 0; repeat < comb.repeats; ++repeat) {
    for (int copy = 0; copy < comb.copies; ++copy) {
      for (int i = 0; i < comb.length; ++i) {
        places.push_back(comb.start + repeat * comb.pitch + copy + i);
      }
    }
  }
  return places;
}

TEST_CASE("a heat map of patterns is what adding to each tile gives") {
  CHECK(rc::check([] {
    const Size grid{pick(1, 30), pick(1, 30)};
    TilePatterns patterns(grid, TilePatterns::Join::sum);
    std::vector<float> plain(grid.area());
    for (int count = pick(0, 6); count > 0; --count) {
      const Comb along_x = random_comb();
      const Comb along_y = random_comb();
      const int value = pick(1, 9);
      patterns.add(along_x, along_y, value);
      for (const int y : places_of(along_y)) {
        for (const int x : places_of(along_x)) {
          if (Rect::of(grid).contains(Point{x, y})) plain[grid.number_of({x, y})] += float(value);
        }
      }
    }
    const HeatMap map = HeatMap::of(grid.height, [&](int y) { return patterns.row(y); });
    Rect::of(grid).for_each_tile(
        [&](Point tile) { RC_ASSERT(map.at(tile) == plain[grid.number_of(tile)]); });
  }));
}

TEST_CASE("a heat map with too many classes keeps the largest value of each block") {
  const Size grid{451, 403};
  const auto value_at = [](Point tile) { return float((tile.x * 7919 + tile.y * 31) * 13 % 1009); };
  const HeatMap map = HeatMap::of(grid.height, [&](int y) {
    HeatMap::Row row;
    for (int x = 0; x < grid.width; ++x) row.push_back(value_at({x, y}));
    return row;
  });
  REQUIRE(map.block == 4);
  CHECK(map.values.size() * map.values[0].size() <= HeatMap::kMostValues);
  for (const Point tile : {Point{0, 0}, Point{101, 202}, Point{450, 402}}) {
    float most = 0;
    Rect{tile.x / 4 * 4, tile.y / 4 * 4, 4, 4}
        .intersection(Rect::of(grid))
        .for_each_tile([&](Point each) { most = std::max(most, value_at(each)); });
    CHECK(map.at(tile) == most);
  }
}

TEST_CASE("the maps that a program fixes are what the cycle engine counts") {
  for (int i = 0; i < 30; ++i) {
    RandomCases cases(7000 + i);
    const Case drawn = i % 2 == 0 ? cases.next_graph() : cases.next();
    INFO("case ", i, "\n", drawn.describe());
    const Program program = drawn.program();
    const Demands demands = demands_of(program, drawn.chip());
    const StepTiming step = time_by_cycle(program, drawn.chip(), {});
    const StepCounters& counted = *step.counters;

    const HeatMap links = busy_links(counted.links);
    Rect::of(counted.links.routers).for_each_tile([&](Point tile) {
      REQUIRE(demands.links.at(tile) == doctest::Approx(links.at(tile)));
    });
    float fullest = 0;
    Rect::of(program.grid).for_each_tile([&](Point tile) {
      REQUIRE(demands.arithmetic.at(tile) ==
              doctest::Approx(counted.pes[program.grid.number_of(tile)].arithmetic));
      fullest = std::max(fullest, demands.memory.at(tile));
    });
    CHECK(fullest == memory_use(program).peak_bytes_per_pe);
  }
}

}  // namespace
}  // namespace wafersim::testing

// The routers alone: each row of a square mesh carries a broadcast at the full rate of its links.

#include <benchmark/benchmark.h>

#include <deque>

#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

void fabric_hops(benchmark::State& state) {
  const int side = static_cast<int>(state.range(0));
  const Chip chip = cs2_with();
  const std::vector<Route> routes{
      {.sources = {0, 0, 1, side}, .path = {{1, 0}}, .readers = {1, 0, side - 1, 1}}};
  double hops = 0;
  for (auto _ : state) {
    Clock clock;
    Mesh mesh({side, side}, routes, FabricRates(chip), clock);
    std::deque<Source> sources;
    std::deque<Drain> drains;
    Rect{0, 0, side, side}.for_each_tile([&](Point tile) {
      if (tile.x == 0) {
        sources.emplace_back(mesh, tile, 0, 256);
      } else {
        drains.emplace_back(mesh, tile, 0);
      }
    });
    clock.run();
    hops += static_cast<double>(mesh.hops());
  }
  state.counters["hops"] = {hops, benchmark::Counter::kIsRate};
}

BENCHMARK(fabric_hops)->ArgName("side")->Arg(32)->Arg(256)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wafersim::testing

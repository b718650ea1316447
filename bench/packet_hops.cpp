// Packet routers under uniform traffic, at about half the load that saturates them.

#include <benchmark/benchmark.h>

#include "fabric/packet/traffic.h"
#include "tests/support/packet_mesh.h"

namespace wafersim::testing {
namespace {

void packet_hops(benchmark::State& state) {
  const int side = static_cast<int>(state.range(0));
  const int threads = static_cast<int>(state.range(1));
  const Chip chip = mesh_with();
  // The bisection allows 4 / side, and larger meshes come closer to it: see docs/figures.md.
  const double saturation = (side <= 32 ? 3.05 : 3.67) / side;
  const Traffic traffic{.grid = {side, side}, .rate = saturation / 2, .cycles = 300'000 / side};
  double hops = 0;
  for (auto _ : state) {
    hops += static_cast<double>(simulate_traffic(traffic, chip, {threads}).flit_hops);
  }
  state.counters["hops"] = {hops, benchmark::Counter::kIsRate};
}

BENCHMARK(packet_hops)
    ->ArgNames({"side", "threads"})
    ->Args({32, 1})
    ->Args({256, 1})
    ->Args({256, 2})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wafersim::testing

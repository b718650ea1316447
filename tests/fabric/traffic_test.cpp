#include "fabric/packet/traffic.h"

#include <doctest/doctest.h>

#include "fabric/packet/source.h"
#include "tests/support/packet_mesh.h"
#include "tests/support/pick.h"

namespace wafersim::testing {
namespace {

using enum TrafficPattern;

TrafficResult run(const Traffic& traffic) { return simulate_traffic(traffic, mesh_with()); }

LinkCounters unused_links(Size grid) {
  const int64_t links = grid.area() * kLinksPerRouter;
  return {
      .routers = grid, .flits = std::vector<int64_t>(links), .stalled = std::vector<double>(links)};
}

Point destination(const Traffic& traffic, Point node) {
  for (Way way = PacketSource(traffic, node).front().way; way.output() != Port::ramp;
       way.cross_link()) {
    node = node + step_through(way.output());
  }
  return node;
}

TEST_CASE("a way goes along x first, and can span the largest fabric") {
  CHECK(Way({-1, 1}).output() == Port::west);
  const Traffic across{.pattern = bitcomp, .grid = {16384, 16384}};
  CHECK(destination(across, {16383, 0}) == Point{0, 16383});
  CHECK(destination(across, {0, 16383}) == Point{16383, 0});
}

TEST_CASE("each pattern sends where it says") {
  CHECK(destination({.pattern = transpose}, {1, 6}) == Point{6, 1});
  CHECK(destination({.pattern = bitcomp, .grid = {8, 4}}, {1, 3}) == Point{6, 0});
  CHECK(destination({.pattern = tornado}, {1, 6}) == Point{4, 1});
  CHECK(destination({.pattern = tornado, .grid = {5, 3}}, {0, 0}) == Point{2, 1});
  CHECK(destination({.pattern = neighbor}, {1, 7}) == Point{2, 0});
  CHECK(destination({.pattern = hotspot, .hotspot_share = 1, .hotspot_node = {2, 5}}, {7, 7}) ==
        Point{2, 5});
}

TEST_CASE("a light load is all accepted, at the latency of the mean distance") {
  const TrafficResult result = run({.rate = 0.002, .cycles = 300'000});
  const double mean_links = 2 * (8 * 8 - 1) / (3.0 * 8);
  CHECK(result.mean_packet_latency.value() == doctest::Approx(3 * mean_links + 8).epsilon(0.02));
  CHECK(result.accepted_rate / 0.002 == doctest::Approx(1).scale(0).epsilon(0.04));
  CHECK(result.cycles >= 400'000);
  CHECK(result.cycles < 400'100);
}

TEST_CASE("a lone node at the full rate never queues") {
  const TrafficResult result = run({.grid = {1, 1}, .rate = 1, .packet_flits = 1, .cycles = 300});
  CHECK(result == TrafficResult{.cycles = 405,
                                .mean_packet_latency = 5,
                                .accepted_rate = 1,
                                .links = unused_links({1, 1})});
}

TEST_CASE("without packets there is no latency") {
  CHECK(run({.rate = 0, .cycles = 300}) ==
        TrafficResult{.cycles = 400, .links = unused_links({8, 8})});
}

TEST_CASE("a saturated run ends, with the rate of its bottleneck and no latency") {
  const TrafficResult result =
      run({.pattern = hotspot, .grid = {4, 4}, .rate = 1, .cycles = 900, .hotspot_share = 1});
  CHECK(result.accepted_rate == 1.0 / 16);
  CHECK_FALSE(result.mean_packet_latency);
}

TEST_CASE("links count their flits, and the cycles in which a full queue holds them up") {
  // Two nodes flood the third. The link between the two gets half of what the last one carries.
  const TrafficResult result = run({.pattern = hotspot,
                                    .grid = {3, 1},
                                    .rate = 1,
                                    .cycles = 3000,
                                    .hotspot_share = 1,
                                    .hotspot_node = {2, 0}});
  const auto share = [&](const auto& counts, int x, Port port) {
    const double count = counts[x * kLinksPerRouter + static_cast<int>(port)];
    return doctest::Approx(count / static_cast<double>(result.cycles)).epsilon(0.01);
  };
  // The hot spot's own packets take half of its sink.
  CHECK(share(result.links.flits, 1, Port::east) == 0.5);
  CHECK(share(result.links.stalled, 1, Port::east) == 0.5);
  CHECK(share(result.links.flits, 0, Port::east) == 0.25);
  CHECK(share(result.links.stalled, 0, Port::east) == 0.75);
  CHECK(share(result.links.flits, 1, Port::west) == 0);
  CHECK(share(result.links.stalled, 1, Port::west) == 0);
}

TEST_CASE("the seed chooses the packets") {
  CHECK(run({.cycles = 300, .seed = 1}) == run({.cycles = 300, .seed = 1}));
  CHECK(run({.cycles = 300, .seed = 1}) != run({.cycles = 300, .seed = 2}));
}

TEST_CASE("bands and threads change no result") {
  const Chip shipped = mesh_with();
  CHECK(rc::check([&] {
    Chip chip = shipped;
    for (int* value : {&chip.fabric.virtual_channels, &chip.fabric.buffer_flits,
                       &chip.fabric.hop_latency, &chip.fabric.credit_latency}) {
      *value = pick(1, 4);
    }
    const Traffic traffic{.grid = {pick(1, 6), pick(2, 7)},
                          .rate = 1.0 / (1 << pick(0, 7)),
                          .packet_flits = pick(1, 5),
                          .cycles = pick(1, 200)};
    const TrafficResult whole = simulate_traffic(traffic, chip, {.band_rows = traffic.grid.height});
    const TrafficResult cut = simulate_traffic(
        traffic, chip, {.threads = pick(1, 3), .band_rows = pick(1, 3), .least_shared_load = 0});
    RC_ASSERT(cut == whole);
  }));
}

}  // namespace
}  // namespace wafersim::testing

#include "sim/conductor/cluster.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace wafersim::testing {
namespace {

/// Its links pass a byte in each cycle.
Chip chip_in_torus(int dimensions, int latency) {
  return {.clock_hz = 1,
          .cluster = {.dimensions = dimensions,
                      .link_bytes_per_second = 1,
                      .link_latency_seconds = static_cast<double>(latency)}};
}

Cycle all_reduce_cycles(const Chip& chip, int chips, int64_t bytes) {
  Cluster cluster(chip, chips);
  return cluster.cycles_of({Exchange::Kind::reduce_scatter, bytes}) +
         cluster.cycles_of({Exchange::Kind::all_gather, bytes});
}

/// Follows every piece from chip to chip, with links of their own for all.
Cycle cycles_on_every_chip(const std::vector<int>& sides, const std::vector<Journey>& journeys,
                           int latency) {
  using Place = std::vector<int>;
  std::vector<Place> chips{{}};
  for (const int side : sides) {
    for (const Place& start : std::exchange(chips, {})) {
      for (int i = 0; i < side; ++i) chips.emplace_back(start).push_back(i);
    }
  }
  // When a piece arrives, its journey, its lap, the hops that it has made in that, and where.
  std::set<std::tuple<Cycle, size_t, size_t, int, Place>> arrivals;
  for (const Place& chip : chips) {
    for (size_t i = 0; i < journeys.size(); ++i) arrivals.emplace(0, i, 0, 0, chip);
  }
  std::map<std::pair<Place, int>, Cycle> free_at;
  Cycle last = 0;
  while (!arrivals.empty()) {
    auto [when, journey, lap, hops, chip] = arrivals.extract(arrivals.begin()).value();
    last = when;
    if (lap == journeys[journey].size()) continue;
    const auto [link, pieces, bytes] = journeys[journey][lap];
    Cycle& sent = free_at[{chip, link}];
    sent = std::max(sent, when) + bytes;
    const int side = sides[link / 2];
    chip[link / 2] = (chip[link / 2] + (link % 2 == 0 ? 1 : side - 1)) % side;
    arrivals.emplace(sent + latency, journey, lap + (hops + 1) / pieces, (hops + 1) % pieces, chip);
  }
  return last;
}

TEST_CASE("an all-reduce round a ring takes what the textbook gives, with half going each way") {
  CHECK(rc::check([] {
    const int chips = *rc::gen::inRange(1, 4097);
    const int latency = *rc::gen::inRange(0, 2000);
    const int64_t bytes = int64_t{8} * chips * *rc::gen::inRange(1, 100'000);
    RC_ASSERT(all_reduce_cycles(chip_in_torus(1, latency), chips, bytes) ==
              2 * (chips - 1) * (latency + bytes / 2 / chips));
  }));
}

TEST_CASE("a torus is near to a cube, and a cube keeps all its six links busy") {
  const Chip chip = chip_in_torus(3, 1000);
  constexpr int64_t kBytes = int64_t{64} * 6 * 4000;
  CHECK(all_reduce_cycles(chip, 64, kBytes) == 2 * (kBytes * 63 / 64 / 6 + 3 * 3 * 1000));
  CHECK(Cluster(chip, 2048).sides() == std::vector{8, 16, 16});
  CHECK(Cluster(chip, 7).sides() == std::vector{7});
}

TEST_CASE("a piece waits for its link while another is sent, but not while that one travels") {
  const auto cycles_of = [](std::vector<Journey> journeys) {
    ClusterLinks links(chip_in_torus(1, 10), std::move(journeys));
    Clock clock;
    clock.attach("links", links);
    clock.run();
    return links.last_arrival();
  };
  CHECK(cycles_of({{{0, 1, 100}}, {{1, 1, 40}}}) == 110);
  CHECK(cycles_of({{{0, 1, 100}}, {{0, 1, 40}}}) == 150);
  // The second comes to link 0 in cycle 99, 100 or 101.
  CHECK(cycles_of({{{0, 1, 100}}, {{1, 1, 89}, {0, 1, 40}}}) == 150);
  CHECK(cycles_of({{{0, 1, 100}}, {{1, 1, 90}, {0, 1, 40}}}) == 150);
  CHECK(cycles_of({{{0, 1, 100}}, {{1, 1, 91}, {0, 1, 40}}}) == 151);
}

TEST_CASE("one chip's links stand for those of every chip in a torus of any shape") {
  CHECK(rc::check([] {
    const int latency = *rc::gen::inRange(0, 300);
    const Chip chip = chip_in_torus(*rc::gen::inRange(2, 4), latency);
    const int chips = *rc::gen::element(2, 6, 8, 10, 12, 18, 24);
    const Exchange exchange{
        *rc::gen::element(Exchange::Kind::reduce_scatter, Exchange::Kind::all_gather),
        *rc::gen::inRange(1, 100'000)};
    Cluster cluster(chip, chips);
    const Cycle cycles = cluster.cycles_of(exchange);
    RC_ASSERT(cycles ==
              cycles_on_every_chip(cluster.sides(), cluster.journeys_of(exchange), latency));
    // However it is done, each chip sends all but its own shard.
    RC_ASSERT(cycles * 2 * std::ssize(cluster.sides()) * chips >= exchange.bytes * (chips - 1));
  }));
}

}  // namespace
}  // namespace wafersim::testing

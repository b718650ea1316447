#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <deque>

#include "tests/support/pick.h"
#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

Route eastward(Point source, int hops, int colour = 0) {
  return {.sources = Rect::at(source),
          .path = {{hops, 0}},
          .readers = Rect::at({hops, 0}),
          .colours = {colour}};
}

struct Bench {
  Bench(Size grid, std::vector<Route> laid, std::string_view changes = "{}")
      : chip(cs2_with(changes)),
        routes(std::move(laid)),
        mesh(grid, routes, FabricRates(chip), clock) {}

  Chip chip;
  std::vector<Route> routes;
  Clock clock;
  Mesh mesh;
};

TEST_CASE("a wavelet takes a cycle to leave the core, both ramps, and each hop") {
  Bench bench({8, 1}, {eastward({0, 0}, 7)}, "{fabric: {hop_latency: 40, ramp_latency: 5}}");
  Source source(bench.mesh, {0, 0}, 0, 100);
  Drain drain(bench.mesh, {7, 0}, 0);
  bench.clock.run();
  CHECK(drain.first == 1 + 5 + 7 * 40 + 5);
  CHECK(drain.last == drain.first + 99);
  CHECK(bench.mesh.hops() == 700);
}

TEST_CASE("a link carries its bits in each cycle of its duty") {
  const auto cycles_for_720 = [](std::string_view changes) {
    Bench bench({3, 1}, {eastward({0, 0}, 2)}, changes);
    Source source(bench.mesh, {0, 0}, 0, 721);
    Drain drain(bench.mesh, {2, 0}, 0);
    bench.clock.run();
    return drain.last - drain.first;
  };
  CHECK(cycles_for_720("{fabric: {link_bits: 16}}") == 1440);
  CHECK(cycles_for_720("{fabric: {link_bits: 64}}") == 360);
  CHECK(cycles_for_720("{fabric: {link_duty: 0.8}}") == 900);
}

TEST_CASE("a core that does not read backs up its own colour, and no other") {
  Bench bench({6, 1}, {eastward({0, 0}, 4, 0), eastward({1, 0}, 4, 1)});
  Source blocked(bench.mesh, {0, 0}, 0, 1000);
  Source free(bench.mesh, {1, 0}, 1, 1000);
  Drain drain(bench.mesh, {5, 0}, 1);
  bench.clock.run();
  // Each queue holds its depth and what is on its wire: the sender's, four hops, the reader's.
  CHECK(blocked.sent == (2 + 2 + 3) + 4 * (2 + 1) + (6 + 2));
  CHECK(bench.mesh.blocker_of(blocked.queue) == Point{4, 0});
  CHECK(drain.received == 1000);
  CHECK(drain.last < 1050);
}

TEST_CASE("a link is stalled for as long as a full queue holds up its wavelets") {
  const auto stalls_with_drain_from = [](Cycle start) {
    Bench bench({3, 1}, {eastward({0, 0}, 2)});
    Source source(bench.mesh, {0, 0}, 0, 100);
    Drain drain(bench.mesh, {2, 0}, 0, start);
    bench.clock.run();
    const LinkCounters links = bench.mesh.take_link_counters();
    CHECK(links.flits[kLinksPerRouter] == 100);
    return links.stalled[kLinksPerRouter];
  };
  CHECK(stalls_with_drain_from(0) == 0);
  // Wavelets reach the second link from cycle 4, and eleven fit beyond it. The room that the
  // reader makes takes two cycles to come back.
  CHECK(stalls_with_drain_from(500) == 500 + 2 - (4 + 11));
}

TEST_CASE("colours share a link evenly") {
  Bench bench({6, 1}, {eastward({0, 0}, 4, 0), eastward({1, 0}, 4, 1)});
  Source first(bench.mesh, {0, 0}, 0, 1000);
  Source second(bench.mesh, {1, 0}, 1, 1000);
  Drain near(bench.mesh, {4, 0}, 0);
  Drain far(bench.mesh, {5, 0}, 1);
  bench.clock.run();
  CHECK(near.last == doctest::Approx(2000).epsilon(0.01));
  CHECK(far.last == doctest::Approx(2000).epsilon(0.01));
}

TEST_CASE("the host's ports share its link evenly") {
  const Route up{.sources = {0, 1, 4, 1}, .path = {{0, -1}}, .readers = Rect::at({0, -1})};
  // Half a wavelet in each cycle.
  Bench bench({4, 1}, {up}, "{clock_hz: 1e9, io: {bytes_per_second: 2e9}}");
  std::deque<Source> ports;
  std::deque<Drain> drains;
  for (int x = 0; x < 4; ++x) {
    ports.emplace_back(bench.mesh, Point{x, 1}, 0, 500);
    drains.emplace_back(bench.mesh, Point{x, 0}, 0);
  }
  bench.clock.run();
  for (const Drain& drain : drains) CHECK(drain.last == doctest::Approx(4000).epsilon(0.01));
}

TEST_CASE("a multicast gives every reader every wavelet in order, whoever starts late") {
  CHECK(rc::check([] {
    const Rect readers{pick(1, 3), 0, pick(1, 4), pick(1, 4)};
    const Point source{0, pick(0, readers.height - 1)};
    const Route route{.sources = Rect::at(source),
                      .path = {{readers.x, 0}},
                      .readers = readers.shifted(Point{} - source)};
    Bench bench({8, 4}, {route});
    Source sender(bench.mesh, source, 0, pick(1, 80));
    std::deque<Drain> drains;
    readers.for_each_tile(
        [&](Point tile) { drains.emplace_back(bench.mesh, tile, 0, pick(0, 200)); });
    bench.clock.run();
    for (const Drain& drain : drains) RC_ASSERT(drain.in_order && drain.received == sender.count);
    RC_ASSERT(bench.mesh.hops() == sender.count * (readers.x - 1 + readers.area()));
  }));
}

TEST_CASE("what a part throws keeps its type on the way out of the kernel") {
  struct Failing final : Clocked {
    Cycle tick(Cycle now) override { return now < 5 ? now + 1 : throw std::out_of_range("late"); }
  } part;
  Clock clock;
  clock.attach("failing", part);
  CHECK_THROWS_AS(clock.run(), std::out_of_range);
}

}  // namespace
}  // namespace wafersim::testing

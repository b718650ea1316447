// Meshes with random routes, queues and stalls.

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "tests/support/pick.h"
#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

/// One tree, whose wavelets say which it is and count up.
struct Stream {
  Route route;
  int wavelets = 0;

  Point source() const { return route.sources.first(); }
  Rect readers() const { return route.readers.shifted(source()); }
  Wavelet wavelet(int number) const { return route.colours[0] << 16 | number; }
};

struct Arrival {
  Wavelet wavelet;
  Cycle cycle;

  bool operator==(const Arrival&) const = default;
};

/// Serves all the streams of its tile, and naps at random after some of their wavelets.
class Dawdler final : public Clocked {
 public:
  Dawdler(Mesh& mesh, Point tile, const std::vector<Stream>& streams, unsigned seed)
      : random_(seed) {
    for (int id = 0; id < std::ssize(streams); ++id) {
      const Stream& stream = streams[id];
      if (stream.source() == tile) outputs_.push_back({&stream, mesh.output_queue(tile, id)});
      if (stream.readers().contains(tile)) inputs_.emplace(id, mesh.input_queue(tile, id));
    }
    mesh.attach(tile, *this);
  }

  Cycle tick(Cycle now) override {
    for (auto& [stream, queue, sent] : outputs_) {
      while (awake_ <= now && sent < stream->wavelets && queue.can_send()) {
        queue.send(stream->wavelet(sent++));
        maybe_nap(now);
      }
    }
    for (const auto& [id, queue] : inputs_) {
      while (awake_ <= now && queue.can_receive()) {
        arrivals[id].push_back({queue.receive(), now});
        maybe_nap(now);
      }
    }
    return awake_ > now ? awake_ : kNever;
  }

  std::map<int, std::vector<Arrival>> arrivals;

 private:
  struct Output {
    const Stream* stream;
    OutputQueue queue;
    int sent = 0;
  };

  void maybe_nap(Cycle now) {
    if (random_() % 8 == 0) awake_ = now + 1 + static_cast<Cycle>(random_() % 50);
  }

  std::minstd_rand random_;
  std::vector<Output> outputs_;
  std::map<int, InputQueue> inputs_;
  Cycle awake_ = 0;
};

struct Case {
  Chip chip;
  Size grid;
  std::vector<Stream> streams;
  unsigned seed = 0;
};

struct Outcome {
  std::map<Point, std::map<int, std::vector<Arrival>>> arrivals;
  int64_t hops = 0;
  LinkCounters links;

  bool operator==(const Outcome&) const = default;
};

/// Its path turns at most once, on the way to the nearest of its readers.
Route random_route(Rect tiles, int colour) {
  const auto any_tile = [&] { return Point{pick(0, tiles.width - 1), pick(0, tiles.height - 1)}; };
  const Point source = any_tile();
  const Point corner = any_tile();
  const Rect readers = Rect::between(corner, any_tile()).shifted(Point{} - source);
  const Point entry{std::clamp(0, readers.x, readers.last().x),
                    std::clamp(0, readers.y, readers.last().y)};
  const Point turn = pick(0, 1) == 0 ? Point{entry.x, 0} : Point{0, entry.y};
  return {
      .sources = Rect::at(source), .path = {turn, entry}, .readers = readers, .colours = {colour}};
}

Case random_case(Chip chip) {
  for (int* value :
       {&chip.fabric.hop_latency, &chip.fabric.ramp_latency, &chip.fabric.buffer_flits}) {
    *value = pick(1, 4);
  }
  chip.fabric.link_bits = 16 << pick(0, 2);
  chip.fabric.link_duty = pick(7, 10) / 10.0;
  chip.io.bytes_per_second = chip.clock_hz * pick(1, 12);
  Case made{.chip = chip, .grid = {pick(1, 4), pick(1, 24)}, .seed = unsigned(pick(1, 1000))};
  for (int colour = pick(0, 5); colour >= 0; --colour) {
    const Rect with_ports{0, 0, made.grid.width, made.grid.height + 1};
    made.streams.push_back({random_route(with_ports, colour), pick(1, 40)});
  }
  return made;
}

Outcome run(const Case& given, Parallelism parallelism) {
  std::vector<Route> routes;
  for (const Stream& stream : given.streams) routes.push_back(stream.route);
  Clock clock;
  Mesh mesh(given.grid, routes, FabricRates(given.chip), clock, parallelism);
  std::map<Point, Dawdler> cores;
  Rect{0, 0, given.grid.width, given.grid.height + 1}.for_each_tile([&](Point tile) {
    cores.try_emplace(tile, mesh, tile, given.streams, given.seed + cores.size());
  });
  clock.run();

  Outcome outcome{.hops = mesh.hops(), .links = mesh.take_link_counters()};
  for (const auto& [tile, core] : cores) outcome.arrivals[tile] = core.arrivals;
  return outcome;
}

TEST_CASE("no wavelet is lost, doubled or reordered within its colour") {
  const Chip chip = cs2_with();
  CHECK(rc::check([&] {
    const Case given = random_case(chip);
    Outcome outcome = run(given, {.band_rows = pick(1, 8)});
    int64_t hops = 0;
    for (int id = 0; id < std::ssize(given.streams); ++id) {
      const Stream& stream = given.streams[id];
      std::vector<Wavelet> sent(stream.wavelets);
      for (int number = 0; number < stream.wavelets; ++number)
        sent[number] = stream.wavelet(number);
      stream.readers().for_each_tile([&](Point tile) {
        RC_ASSERT(std::ranges::equal(outcome.arrivals[tile][id], sent, {}, &Arrival::wavelet));
      });
      hops += stream.wavelets * stream.route.links();
    }
    RC_ASSERT(outcome.hops == hops);
    RC_ASSERT(outcome.links.hops() == hops);
  }));
}

TEST_CASE("region size and thread count change no arrival and no counter") {
  const Chip chip = cs2_with();
  CHECK(rc::check([&] {
    const Case given = random_case(chip);
    const Outcome whole = run(given, {.band_rows = given.grid.height + 1});
    const Outcome cut = run(
        given, {.threads = pick(1, 3), .band_rows = pick(1, 3), .least_shared_load = pick(0, 2)});
    RC_ASSERT(cut == whole);
  }));
}

}  // namespace
}  // namespace wafersim::testing

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "fabric/packet/routers.h"
#include "tests/support/packet_mesh.h"
#include "tests/support/pick.h"

namespace wafersim::testing {
namespace {

struct Packet {
  Point from;
  Point to;
  int flits = 4;
};

struct PacketArrival {
  Cycle cycle;
  Point node;
  int packet;
  int flit;
};

struct PacketOutcome {
  std::vector<PacketArrival> arrivals;
  int64_t hops = 0;

  std::vector<int> packets() const {
    std::vector<int> order;
    for (const PacketArrival& arrival : arrivals) order.push_back(arrival.packet);
    return order;
  }
};

/// Sends packets that all exist in cycle 0, and runs until the routers are idle.
PacketOutcome send(Size grid, const FabricSpec& spec, const std::vector<Packet>& packets) {
  std::map<int, std::deque<Flit>> queues;
  for (uint32_t number = 0; number < packets.size(); ++number) {
    const auto [from, to, flits] = packets[number];
    for (int flit = 0; flit < flits; ++flit) {
      queues[from.y * grid.width + from.x].push_back(
          {Way(to - from), flit == flits - 1, number << 16 | flit});
    }
  }
  const auto routers = PacketRouters::make(grid, spec);
  PacketOutcome outcome;
  for (Cycle now = 0; now != kNever; now = routers->forward(now)) {
    for (const auto& [node, flit] : routers->receive(now)) {
      outcome.arrivals.push_back({now,
                                  {node % grid.width, node / grid.width},
                                  static_cast<int>(flit.payload >> 16),
                                  static_cast<int>(flit.payload & 0xffff)});
    }
    for (auto& [node, queue] : queues) {
      if (!queue.empty() && routers->inject(node, queue.front(), now)) queue.pop_front();
    }
  }
  LinkCounters links;
  routers->append_counters(links);
  outcome.hops = links.hops();
  return outcome;
}

Cycle latency(const Packet& packet, std::string_view changes = "{}") {
  return send({8, 8}, mesh_with(changes).fabric, {packet}).arrivals.back().cycle;
}

TEST_CASE("a lone packet takes three cycles a link, four at the ends, and one for each flit") {
  CHECK(latency({{3, 3}, {3, 3}}) == 8);
  CHECK(latency({{3, 3}, {4, 2}}) == 14);
  CHECK(latency({{0, 0}, {7, 7}}) == 50);
  CHECK(latency({{7, 7}, {0, 0}}) == 50);
  CHECK(latency({{3, 3}, {2, 4}, 1}) == 11);
  CHECK(latency({{0, 7}, {7, 0}, 1}) == 47);
}

TEST_CASE("each latency of the chip counts where it should") {
  const Packet packet{{0, 0}, {2, 0}, 1};
  CHECK(latency(packet, "{hop_latency: 1}") == 7);
  CHECK(latency(packet, "{injection_latency: 12}") == 21);
  CHECK(latency(packet, "{ejection_latency: 1}") == 9);
  CHECK(latency(packet, "{credit_latency: 50}") == 11);
}

TEST_CASE("a packet waits for credits only if it outgrows a buffer shorter than their round trip") {
  CHECK(latency({{0, 0}, {2, 0}, 4}, "{buffer_flits: 4}") == 14);
  CHECK(latency({{0, 0}, {2, 0}, 5}, "{buffer_flits: 4}") == 16);
  CHECK(latency({{0, 0}, {2, 0}, 40}, "{buffer_flits: 5}") == 50);
}

TEST_CASE("a virtual channel carries its depth in each round trip of five cycles") {
  for (const Point to : {Point{0, 0}, Point{3, 0}}) {
    for (int depth = 1; depth <= 6; ++depth) {
      FabricSpec spec = mesh_with().fabric;
      spec.buffer_flits = depth;
      const auto arrivals = send({4, 1}, spec, std::vector<Packet>(20, {{0, 0}, to})).arrivals;
      CAPTURE(depth);
      CHECK(arrivals[60].cycle - arrivals[0].cycle == 60 * 5 / std::min(depth, 5));
    }
  }
}

TEST_CASE("inputs take turns at an output, a whole packet at a time") {
  const Packet from_west{{0, 0}, {1, 0}, 2};
  const Packet from_east{{2, 0}, {1, 0}, 2};
  for (const char* changes : {"{virtual_channels: 1}", "{virtual_channels: 4}"}) {
    const PacketOutcome outcome =
        send({3, 1}, mesh_with(changes).fabric, {from_west, from_west, from_east, from_east});
    CHECK(outcome.packets() == std::vector{2, 2, 0, 0, 3, 3, 1, 1});
    CHECK(outcome.arrivals.back().cycle - outcome.arrivals.front().cycle == 7);
  }
}

TEST_CASE("a second virtual channel lets a packet pass one that is blocked") {
  // The first packet holds the sink that the second wants, and the third follows the second.
  const std::vector<Packet> packets{{{1, 0}, {1, 0}, 40}, {{0, 0}, {1, 0}}, {{0, 0}, {2, 0}}};
  CHECK(send({3, 1}, mesh_with("{virtual_channels: 1}").fabric, packets).packets().back() == 2);
  CHECK(send({3, 1}, mesh_with("{virtual_channels: 2}").fabric, packets).packets().back() == 1);
}

TEST_CASE("every flit reaches its destination once, in order and by a shortest way") {
  const FabricSpec shipped = mesh_with().fabric;
  CHECK(rc::check([&] {
    FabricSpec spec = shipped;
    spec.virtual_channels = pick(0, 1) ? 1 : pick(2, kMostVirtualChannels);
    for (int* value : {&spec.buffer_flits, &spec.hop_latency, &spec.injection_latency,
                       &spec.ejection_latency, &spec.credit_latency}) {
      *value = pick(1, 5);
    }
    const Size grid{pick(1, 5), pick(1, 5)};
    const auto any_node = [&] { return Point{pick(0, grid.width - 1), pick(0, grid.height - 1)}; };
    std::vector<Packet> packets(pick(1, 120));
    for (Packet& packet : packets) packet = {any_node(), any_node(), pick(1, 7)};

    const PacketOutcome outcome = send(grid, spec, packets);
    std::vector<int> arrived(packets.size());
    std::map<std::pair<Point, Point>, int> latest;
    int64_t hops = 0;
    for (const PacketArrival& arrival : outcome.arrivals) {
      const auto [from, to, flits] = packets[arrival.packet];
      RC_ASSERT(arrival.node == to);
      const int expected = arrived[arrival.packet]++;
      RC_ASSERT(arrival.flit == expected);
      // Whole packets can overtake only on another virtual channel.
      const int before = std::exchange(latest[{from, to}], arrival.packet);
      RC_ASSERT(spec.virtual_channels > 1 || before <= arrival.packet);
      hops += std::abs(to.x - from.x) + std::abs(to.y - from.y);
    }
    RC_ASSERT(std::ranges::equal(arrived, packets, {}, {}, &Packet::flits));
    RC_ASSERT(outcome.hops == hops);
  }));
}

}  // namespace
}  // namespace wafersim::testing

#include "fabric/packet/source.h"

#include <cmath>

namespace wafersim {

PacketSource::PacketSource(const Traffic& traffic, Point node)
    : traffic_(traffic),
      node_(node),
      random_({.seed = traffic.seed}, node.y * traffic.grid.width + node.x) {
  draw_packet();
}

void PacketSource::draw_packet() {
  created_ = draw_creation();
  way_ = Way(draw_destination() - node_);
  flits_left_ = traffic_.packet_flits;
}

/// A coin tossed in every cycle comes up after geometric gaps, which take one draw for each packet.
Cycle PacketSource::draw_creation() {
  const double chance = traffic_.rate / traffic_.packet_flits;
  if (chance == 0) return kNever;
  const double misses = std::log1p(-draw()) / std::log1p(-chance);
  constexpr double kBeyondAnyRun = 0x1p60;
  return misses < kBeyondAnyRun ? created_ + 1 + static_cast<Cycle>(misses) : kNever;
}

Point PacketSource::draw_destination() {
  const int width = traffic_.grid.width;
  const int height = traffic_.grid.height;
  const auto shifted = [&](int east, int south) {
    return Point{(node_.x + east) % width, (node_.y + south) % height};
  };
  switch (traffic_.pattern) {
    case TrafficPattern::transpose: return {node_.y, node_.x};
    case TrafficPattern::bitcomp: return Point{width - 1, height - 1} - node_;
    case TrafficPattern::tornado: return shifted((width - 1) / 2, (height - 1) / 2);
    case TrafficPattern::neighbor: return shifted(1, 1);
    case TrafficPattern::hotspot:
      if (draw() < traffic_.hotspot_share) return traffic_.hotspot_node;
      break;
    case TrafficPattern::uniform: break;
  }
  return {static_cast<int>(draw() * width), static_cast<int>(draw() * height)};
}

double PacketSource::draw() { return static_cast<double>(random_.bits(draws_++) >> 11) * 0x1p-53; }

}  // namespace wafersim

#include "sim/conductor/cluster_links.h"

#include <algorithm>

namespace wafersim {

ClusterLinks::ClusterLinks(const Chip& chip, std::vector<Journey> journeys)
    : cycles_per_byte_(chip.clock_hz / chip.cluster.link_bytes_per_second),
      latency_(chip.cluster.link_latency_seconds * chip.clock_hz),
      free_at_(2 * static_cast<size_t>(chip.cluster.dimensions)) {
  for (Journey& journey : journeys) {
    arrivals_.emplace(0, travellers_.size());
    travellers_.push_back({std::move(journey)});
  }
}

Cycle ClusterLinks::tick(Cycle now) {
  while (!arrivals_.empty()) {
    const auto [when, traveller] = arrivals_.top();
    if (const Cycle due = whole_cycles(when); due > now) return due;
    arrivals_.pop();
    last_arrival_ = when;
    send_next_piece(traveller, when);
  }
  return kNever;
}

void ClusterLinks::send_next_piece(size_t traveller, double ready) {
  auto& [journey, lap, pieces_sent] = travellers_[traveller];
  if (lap == journey.size()) return;
  double& free_at = free_at_.at(journey[lap].link);
  free_at =
      std::max(free_at, ready) + static_cast<double>(journey[lap].piece_bytes) * cycles_per_byte_;
  arrivals_.emplace(free_at + latency_, traveller);
  if (++pieces_sent < journey[lap].pieces) return;
  pieces_sent = 0;
  ++lap;
}

}  // namespace wafersim

#include "sim/conductor/cluster.h"

#include <algorithm>
#include <cmath>

namespace wafersim {

Cluster::Cluster(const Chip& chip, int chips) : chip_(chip) {
  for (int dimensions = chip.cluster.dimensions; dimensions > 0; --dimensions) {
    int side = static_cast<int>(std::lround(std::pow(chips, 1.0 / dimensions)));
    while (chips % side != 0) --side;
    if (side > 1) sides_.push_back(side);
    chips /= side;
  }
}

/// In each step of a reduce-scatter a chip sends one piece to the next, which adds its own and
/// sends that on in turn. Only its own piece goes on to the next ring. An all-gather goes back that
/// way.
std::vector<Journey> Cluster::journeys_of(const Exchange& exchange) const {
  const int dimensions = static_cast<int>(sides_.size());
  const int links = 2 * dimensions;
  std::vector<Journey> journeys(links);
  for (int first = 0; first < links; ++first) {
    int64_t words = ceil_div(exchange.bytes, int64_t{links} * kWaveletBytes);
    for (int lap = 0; lap < dimensions; ++lap) {
      const int link = (first + 2 * lap) % links;
      const int chips = sides_[link / 2];
      words = ceil_div(words, chips);
      journeys[first].push_back({link, chips - 1, words * kWaveletBytes});
    }
    if (exchange.kind == Exchange::Kind::all_gather) std::ranges::reverse(journeys[first]);
  }
  return journeys;
}

Cycle Cluster::cycles_of(const Exchange& exchange) {
  const std::pair key(exchange.kind, exchange.bytes);
  if (const auto known = timed_.find(key); known != timed_.end()) return known->second;
  ClusterLinks links(chip_, journeys_of(exchange));
  Clock clock;
  clock.attach("cluster_links", links);
  clock.run();
  return timed_[key] = links.last_arrival();
}

}  // namespace wafersim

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

/// An all-gather takes the steps of a reduce-scatter backwards, and so as long.
double Cluster::cycles_of(const Exchange& exchange) const {
  const size_t dimensions = sides_.size();
  std::vector<double> parts(
      dimensions, static_cast<double>(exchange.bytes) / static_cast<double>(2 * dimensions));
  double seconds = 0;
  for (size_t phase = 0; phase < dimensions; ++phase) {
    double slowest = 0;
    for (size_t part = 0; part < dimensions; ++part) {
      const int side = sides_[(part + phase) % dimensions];
      slowest = std::max(slowest, seconds_round_ring(side, parts[part]));
      parts[part] /= side;
    }
    seconds += slowest;
  }
  return std::ceil(seconds * chip_.clock_hz);
}

/// In each step a chip sends one piece to the next, which adds its own and sends that on in turn.
double Cluster::seconds_round_ring(int chips, double bytes) const {
  const ClusterSpec& links = chip_.cluster;
  const double piece = std::ceil(bytes / chips / kWaveletBytes) * kWaveletBytes;
  double arrival = 0;
  for (int step = 1; step < chips; ++step) {
    const double sent = arrival + piece / links.link_bytes_per_second;
    arrival = sent + links.link_latency_seconds;
  }
  return arrival;
}

}  // namespace wafersim

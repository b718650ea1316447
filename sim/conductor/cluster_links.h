#pragma once

#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "base/chip.h"
#include "fabric/clock.h"

namespace wafersim {

/// Pieces of one size that go over one link, each as soon as the one before has arrived.
struct Lap {
  int link = 0;
  int pieces = 1;
  int64_t piece_bytes = 0;
};

/// The laps that some data makes, one after the other.
using Journey = std::vector<Lap>;

/// The SystemC module of the links that leave one chip of a torus. All chips do the same at the
/// same time, so a piece that this one sends stands for the one that it gets from the other side.
///
/// A link sends one piece at a time, in the order in which they were ready. It is free for the next
/// while the last is still on the wire.
class ClusterLinks final : public Clocked {
 public:
  /// All journeys start in cycle 0.
  ClusterLinks(const Chip& chip, std::vector<Journey> journeys);

  Cycle tick(Cycle now) override;

  Cycle last_arrival() const { return whole_cycles(last_arrival_); }

 private:
  struct Traveller {
    Journey journey;
    size_t lap = 0;
    int pieces_sent = 0;
  };

  void send_next_piece(size_t traveller, double ready);

  double cycles_per_byte_;
  double latency_;
  std::vector<Traveller> travellers_;
  std::vector<double> free_at_;  ///< For each link. A piece need not take whole cycles.
  using Arrival = std::pair<double, size_t>;  ///< When, and whose.
  std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> arrivals_;
  double last_arrival_ = 0;
};

}  // namespace wafersim

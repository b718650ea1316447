#pragma once

#include <bit>
#include <vector>

#include "sim/stream/meter.h"

namespace wafersim::fluid {

/// The next event of each group of tiles. Their times move far more often than they fall due, so
/// this is a tournament tree, which unlike a heap keeps no outdated entries.
class EventQueue {
 public:
  struct Event {
    double time = kNoLimit;
    int group = 0;
  };

  explicit EventQueue(size_t groups) : leaves_(std::bit_ceil(groups)), nodes_(2 * leaves_) {}

  /// Of two at the same time, that of the lower group.
  Event first() const { return nodes_[1]; }
  double time_of(int group) const { return nodes_[leaves_ + group].time; }

  void set(int group, double time) {
    size_t node = leaves_ + group;
    nodes_[node] = {time, group};
    for (node /= 2; node > 0; node /= 2) {
      const bool second_wins = nodes_[2 * node + 1].time < nodes_[2 * node].time;
      nodes_[node] = nodes_[2 * node + (second_wins ? 1 : 0)];
    }
  }

 private:
  size_t leaves_;
  std::vector<Event> nodes_;  ///< Node n holds the earlier of nodes 2n and 2n + 1.
};

}  // namespace wafersim::fluid

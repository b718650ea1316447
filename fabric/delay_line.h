#pragma once

#include <bit>
#include <vector>

#include "fabric/clock.h"

namespace wafersim {

/// A timing wheel for all the wires of one latency: what is sent in a cycle comes out that many
/// cycles later. The two ends never use the same slot in a cycle, so they may be on two threads.
template <typename Item>
class DelayLine {
 public:
  /// The latency is at least 1.
  explicit DelayLine(int latency) : latency_(latency), slots_(std::bit_ceil(latency + 1u)) {}

  /// Where to append what is sent in this cycle.
  std::vector<Item>& entrance(Cycle now) { return slot(now + latency_); }

  /// Takes out what arrives in this cycle, and counts it. No arrival may be passed over.
  template <typename Visit>
  size_t drain(Cycle now, Visit visit) {
    std::vector<Item>& items = slot(now);
    const size_t count = items.size();
    for (const Item& item : items) visit(item);
    items.clear();
    return count;
  }

 private:
  /// Has a cache line to itself, or the two ends would fight over it.
  struct alignas(64) Slot {
    std::vector<Item> items;
  };

  std::vector<Item>& slot(Cycle cycle) { return slots_[cycle & (slots_.size() - 1)].items; }

  int latency_;
  std::vector<Slot> slots_;
};

}  // namespace wafersim

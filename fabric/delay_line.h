#pragma once

#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "fabric/clock.h"

namespace wafersim {

/// A timing wheel for all the wires of one latency: what is sent in a cycle comes out that many
/// cycles later. The two ends never use the same slot in a cycle, so they may be on two threads.
template <typename Item>
class DelayLine {
 public:
  /// What arrives in one cycle. It has a cache line to itself, or the ends would fight over it.
  class alignas(64) Slot {
   public:
    /// Unlike push_back, this builds no copy on the stack, which matters at one call for each hop.
    void send(auto... members) {
      if (count_ == room_) [[unlikely]] {
        grow();
      }
      items_[count_++] = Item{members...};
    }

    std::span<const Item> items() const { return {items_.data(), count_}; }
    std::span<const Item> take() { return {items_.data(), std::exchange(count_, 0)}; }

   private:
    [[gnu::noinline]] void grow() {
      room_ = 2 * room_ + 1;
      items_.resize(room_);
    }

    std::vector<Item> items_;
    size_t count_ = 0;
    size_t room_ = 0;
  };

  /// The latency is at least 1.
  explicit DelayLine(int latency) : latency_(latency), slots_(std::bit_ceil(latency + 1u)) {}

  /// For what is sent in this cycle.
  Slot& entrance(Cycle now) { return slot(now + latency_); }
  /// Takes out what arrives in this cycle, and lends it until the next. None may be passed over.
  std::span<const Item> arrivals(Cycle now) { return slot(now).take(); }

 private:
  Slot& slot(Cycle cycle) { return slots_[cycle & (slots_.size() - 1)]; }

  int latency_;
  std::vector<Slot> slots_;
};

}  // namespace wafersim

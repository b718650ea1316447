#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

#include "base/chip.h"

// The parts of a packet router that decide who goes next.

namespace wafersim {

/// The value or 0, without a branch, which traffic would make unpredictable.
constexpr unsigned only_if(bool condition, unsigned value) { return value & -unsigned{condition}; }

/// Takes turns among up to kTurns candidates. Those that do not exist simply never ask.
class RoundRobin {
 public:
  static constexpr unsigned kTurns = kMostVirtualChannels;
  /// A set of candidates.
  using Mask = uint16_t;
  static_assert(std::numeric_limits<Mask>::digits == kTurns);

  unsigned turns_before(unsigned candidate) const { return (candidate - next_) % kTurns; }
  unsigned first_of(Mask candidates) const {
    return (next_ + std::countr_zero(std::rotr(candidates, next_))) % kTurns;
  }
  void pass(unsigned winner, bool granted = true) { next_ += only_if(granted, winner + 1 - next_); }

 private:
  uint16_t next_ = 0;
};

/// One cycle's competition for a port. All enter, each with a rank of its own, and then each asks
/// whether it has the lowest. The winner's asking readies the contest for the next cycle.
class Contest {
 public:
  void enter(unsigned rank) { best_ = std::min<unsigned>(best_, rank); }
  bool is_empty() const { return best_ == kNobody; }

  bool is_won_by(unsigned rank) {
    if (rank != best_) return false;
    best_ = kNobody;
    return true;
  }

 private:
  static constexpr uint16_t kNobody = std::numeric_limits<uint16_t>::max();
  uint16_t best_ = kNobody;
};

/// A set of one port's lanes, which is short for its virtual channels.
using LaneMask = RoundRobin::Mask;

/// What a sender knows of the lanes at the far end of its link: which are owned by a packet, and
/// how much room each has. `held` is the lane that a flit's packet owns, or none for a head.
template <unsigned kLanes>
class OutputLanes {
 public:
  explicit OutputLanes(const FabricSpec& spec)
      : unowned_((1 << spec.virtual_channels) - 1), credited_(unowned_) {
    credits_.fill(spec.buffer_flits);
  }

  bool can_send(LaneMask held) const { return open_to(held) != 0; }

  /// Spends a credit of the lane that is held, or for a head, of the next open one, and returns
  /// that lane. The packet holds it until its tail has gone.
  unsigned send(LaneMask& held, bool is_tail) {
    unsigned lane = 0;
    if constexpr (kLanes > 1) {
      lane = turn_.first_of(open_to(held));
      turn_.pass(lane, held == 0);
    }
    held = only_if(!is_tail, 1u << lane);
    unowned_ = (unowned_ | 1u << lane) ^ held;
    credited_ ^= only_if(--credits_[lane] == 0, 1u << lane);
    return lane;
  }

  void return_credit(unsigned lane) {
    ++credits_[lane];
    credited_ |= 1u << lane;
  }

 private:
  LaneMask open_to(LaneMask held) const {
    return (held | only_if(kLanes == 1 || held == 0, unowned_)) & credited_;
  }

  LaneMask unowned_;
  LaneMask credited_;
  RoundRobin turn_;
  std::array<uint16_t, kLanes> credits_;
};

}  // namespace wafersim

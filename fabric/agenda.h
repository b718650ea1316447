#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "fabric/clock.h"

namespace wafersim {

/// Which of a set of agents have work, and when. Near cycles are bitmaps, so that a busy cycle
/// costs one bit for each agent and visits them in memory order.
class Agenda {
 public:
  explicit Agenda(int agents);

  /// `when` lies after the cycle that was run last.
  void add(int agent, Cycle when) {
    if (when - now_ < kNearCycles) [[likely]] {
      add_near(agent, slot_of(when));
    } else {
      add_far(agent, when);
    }
  }

  /// Visits the agents that are due, once each. No cycle with work may be passed over.
  template <typename Visit>
  void run(Cycle now, Visit visit) {
    now_ = now;
    const unsigned slot = slot_of(now);
    for (; !far_.empty() && far_.top().first <= now; far_.pop()) add_near(far_.top().second, slot);
    if ((used_slots_ >> slot & 1) == 0) return;
    used_slots_ ^= 1u << slot;

    uint64_t* summary = &bitmaps_[slot * slot_words_];
    uint64_t* words = summary + summary_words_;
    for (int group = 0; group < summary_words_; ++group) {
      drain(summary[group], group, [&](int word) { drain(words[word], word, visit); });
    }
  }

  /// The next cycle with work, or kNever.
  Cycle next() const;

 private:
  static constexpr int kNearCycles = 32;

  static unsigned slot_of(Cycle cycle) { return static_cast<uint64_t>(cycle) % kNearCycles; }

  template <typename Visit>
  static void drain(uint64_t& word, int number, Visit visit) {
    for (uint64_t bits = std::exchange(word, 0); bits != 0; bits &= bits - 1) {
      visit(number * 64 + std::countr_zero(bits));
    }
  }

  void add_near(int agent, unsigned slot) {
    uint64_t* summary = &bitmaps_[slot * slot_words_];
    summary[agent >> 12] |= uint64_t{1} << (agent >> 6 & 63);
    summary[summary_words_ + (agent >> 6)] |= uint64_t{1} << (agent & 63);
    used_slots_ |= 1u << slot;
  }
  void add_far(int agent, Cycle when);

  using Appointment = std::pair<Cycle, int>;

  Cycle now_ = -1;
  uint32_t used_slots_ = 0;
  int summary_words_;
  size_t slot_words_;
  /// A slot for each near cycle. It starts with a bit for each of its words that is in use, so
  /// that a few agents among a million are found quickly.
  std::vector<uint64_t> bitmaps_;
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> far_;
};

}  // namespace wafersim

#pragma once

#include <array>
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
    if (when - now_ < kNearCycles) {
      near_[when % kNearCycles].insert(agent);
    } else {
      far_.emplace(when, agent);
    }
  }

  /// Visits the agents that are due, once each. No cycle with work may be passed over.
  template <typename Visit>
  void run(Cycle now, Visit visit) {
    now_ = now;
    Bitmap& due = near_[now % kNearCycles];
    for (; !far_.empty() && far_.top().first <= now; far_.pop()) due.insert(far_.top().second);
    due.drain(visit);
  }

  /// The next cycle with work, or kNever.
  Cycle next() const;

 private:
  static constexpr Cycle kNearCycles = 32;

  /// Has a second level, so that a few agents among a million are found quickly.
  struct Bitmap {
    std::vector<uint64_t> words;
    std::vector<uint64_t> used_words;
    bool empty = true;

    void insert(int agent) {
      words[agent >> 6] |= uint64_t{1} << (agent & 63);
      used_words[agent >> 12] |= uint64_t{1} << (agent >> 6 & 63);
      empty = false;
    }

    template <typename Visit>
    void drain(Visit visit) {
      empty = true;
      for (size_t group = 0; group < used_words.size(); ++group) {
        drain_word(used_words[group], static_cast<int>(group),
                   [&](int word) { drain_word(words[word], word, visit); });
      }
    }

    template <typename Visit>
    static void drain_word(uint64_t& word, int number, Visit visit) {
      for (uint64_t bits = std::exchange(word, 0); bits != 0; bits &= bits - 1) {
        visit(number * 64 + std::countr_zero(bits));
      }
    }
  };

  using Appointment = std::pair<Cycle, int>;

  Cycle now_ = -1;
  std::array<Bitmap, kNearCycles> near_;
  std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> far_;
};

}  // namespace wafersim

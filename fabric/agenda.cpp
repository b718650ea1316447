#include "fabric/agenda.h"

#include <algorithm>

namespace wafersim {

Agenda::Agenda(int agents)
    : summary_words_(agents / (64 * 64) + 1),
      slot_words_(summary_words_ + agents / 64 + 1),
      bitmaps_(kNearCycles * slot_words_) {}

void Agenda::add_far(int agent, Cycle when) { far_.emplace(when, agent); }

Cycle Agenda::next() const {
  const Cycle far = far_.empty() ? kNever : far_.top().first;
  if (used_slots_ == 0) return far;
  const uint32_t from_next = std::rotr(used_slots_, static_cast<int>(slot_of(now_ + 1)));
  return std::min(far, now_ + 1 + std::countr_zero(from_next));
}

}  // namespace wafersim

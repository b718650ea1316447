#include "fabric/agenda.h"

namespace wafersim {

Agenda::Agenda(int agents) {
  for (Bitmap& bitmap : near_) {
    bitmap.words.resize(agents / 64 + 1);
    bitmap.used_words.resize(bitmap.words.size() / 64 + 1);
  }
}

Cycle Agenda::next() const {
  const Cycle far = far_.empty() ? kNever : far_.top().first;
  for (Cycle when = now_ + 1; when < now_ + kNearCycles && when < far; ++when) {
    if (!near_[when % kNearCycles].empty) return when;
  }
  return far;
}

}  // namespace wafersim

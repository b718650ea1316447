#pragma once

#include <algorithm>
#include <span>

namespace wafersim {

/// Offers each candidate its turn. Those for which `serve` returns true go to the back, so the one
/// that has waited longest always comes first.
template <typename Candidate, typename Serve>
void serve_in_turn(std::span<Candidate> candidates, Serve serve) {
  auto next = candidates.begin();
  for (size_t left = candidates.size(); left > 0; --left) {
    if (!serve(*next)) {
      ++next;
      continue;
    }
    // There are too few for std::rotate to pay.
    for (auto place = next; place + 1 != candidates.end(); ++place)
      std::iter_swap(place, place + 1);
  }
}

}  // namespace wafersim

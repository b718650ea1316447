#pragma once

#include <cstdint>

#include "graph/ops/builder.h"

namespace wafersim {

struct ExpertChoice {
  int64_t top_k = 1;
  int64_t capacity = 1;    ///< The tokens that an expert takes from each sample.
  bool normalized = true;  ///< The gates of a token's experts add up to 1.
};

/// Sends each token to its likeliest experts. An expert has a fixed number of slots for each
/// sample, so that time does not depend on values. They fill in the tokens' order, and the rest are
/// dropped.
class ExpertRouting {
 public:
  /// From the router's scores [batch, token, expert]. It computes in `master`.
  ExpertRouting(const ops::Value& scores, const ExpertChoice& choice, Format master);

  /// From [batch, token, width] to [batch, slot, expert, width]. An empty slot holds zeros.
  ops::Value dispatch(const ops::Value& tokens) const;
  /// The reverse: each token gets the sum of its slots, each times its gate.
  ops::Value combine(const ops::Value& slots) const;

  /// For each sample, the Switch Transformer's term that is least when experts share tokens evenly.
  ops::Value imbalance() const;

 private:
  ops::Value probabilities_;  ///< [batch, token, expert], like the next.
  ops::Value chosen_;         ///< 1 or 0.
  ops::Value token_of_slot_;  ///< [batch, slot, expert], like the next; -1 if it is empty.
  ops::Value gate_of_slot_;
};

}  // namespace wafersim

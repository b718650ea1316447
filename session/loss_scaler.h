#pragma once

#include <cstdint>

#include "base/numerics_spec.h"

namespace wafersim {

/// Moves the loss scale from step to step, by a chip's rule.
class LossScaler {
 public:
  struct State {
    double scale = 1;
    int64_t steps = 0;      ///< Since the scale was last adjusted, or the rule restarted them.
    int64_t overflows = 0;  ///< Likewise.
  };

  explicit LossScaler(const LossScalingSpec& rule);
  /// A scale that never moves.
  static LossScaler fixed(double scale);

  double scale() const { return state_.scale; }
  /// Takes in a step that ran at `scale()`.
  void update(bool overflowed);
  /// The steps that it takes to fall from the first scale to the lowest, if each overflows.
  int64_t settling_steps() const;

  const State& state() const { return state_; }
  /// A scale outside the rule's range is brought into it.
  void restore(const State& state);

 private:
  void multiply_by(double factor);

  LossScalingSpec rule_;
  State state_;
};

}  // namespace wafersim

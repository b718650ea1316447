#include "session/loss_scaler.h"

#include <algorithm>
#include <cmath>

namespace wafersim {

LossScaler::LossScaler(const LossScalingSpec& rule) : rule_(rule) {
  restore({.scale = rule.initial});
}

LossScaler LossScaler::fixed(double scale) {
  return LossScaler(
      {.initial = scale, .minimum = scale, .maximum = scale, .steps_per_increase = 1});
}

void LossScaler::update(bool overflowed) {
  ++state_.steps;
  state_.overflows += overflowed;
  if (overflowed && state_.overflows >= rule_.overflows_per_decrease &&
      double(state_.overflows) / double(state_.steps) > rule_.overflow_tolerance) {
    multiply_by(rule_.decrease_factor);
  } else if (overflowed && rule_.overflow_restarts_steps) {
    state_.steps = 0;
  } else if (state_.steps >= rule_.steps_per_increase) {
    multiply_by(rule_.increase_factor);
  }
}

int64_t LossScaler::settling_steps() const {
  if (rule_.decrease_factor == 1) return 0;
  const double falls = std::log2(rule_.initial / rule_.minimum) / -std::log2(rule_.decrease_factor);
  // Past any run's length, and within an integer's range.
  return std::lround(std::min(std::ceil(falls) * double(rule_.overflows_per_decrease), 0x1p53));
}

void LossScaler::multiply_by(double factor) {
  // The chip keeps the scale in float32.
  restore({.scale = float(std::min(state_.scale * float(factor), rule_.maximum))});
}

void LossScaler::restore(const State& state) {
  state_ = state;
  state_.scale = std::clamp(state.scale, rule_.minimum, rule_.maximum);
}

}  // namespace wafersim

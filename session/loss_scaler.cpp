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
  if (double(state_.overflows) / double(state_.steps) > rule_.overflow_tolerance) {
    restore({.scale = state_.scale / 2});
  } else if (state_.steps >= rule_.steps_per_increase) {
    restore({.scale = state_.scale * 2});
  }
}

int64_t LossScaler::settling_steps() const {
  return std::lround(std::ceil(std::log2(rule_.initial / rule_.minimum)));
}

void LossScaler::restore(const State& state) {
  state_ = state;
  state_.scale = std::clamp(state.scale, rule_.minimum, rule_.maximum);
}

}  // namespace wafersim

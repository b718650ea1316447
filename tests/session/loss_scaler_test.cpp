#include "session/loss_scaler.h"

#include <doctest/doctest.h>

namespace wafersim {
namespace {

constexpr LossScalingSpec kRule{.initial = 1024,
                                .minimum = 1,
                                .maximum = 2048,
                                .steps_per_increase = 100,
                                .overflow_tolerance = 0.05};

void take_steps(LossScaler& scaler, int64_t steps, bool overflowed) {
  for (int64_t i = 0; i < steps; ++i) scaler.update(overflowed);
}

TEST_CASE("at 5% an overflow halves the scale on step 19, but not on step 20") {
  for (const auto& [step, scale] : {std::pair{19, 512}, std::pair{20, 1024}}) {
    LossScaler scaler(kRule);
    take_steps(scaler, step - 1, false);
    scaler.update(true);
    CHECK(scaler.scale() == scale);
  }
}

TEST_CASE("the scale doubles on time, up to its cap") {
  LossScaler scaler(kRule);
  take_steps(scaler, 99, false);
  CHECK(scaler.scale() == 1024);
  scaler.update(false);
  CHECK(scaler.scale() == 2048);
  take_steps(scaler, 100, false);
  CHECK(scaler.scale() == 2048);
}

TEST_CASE("the scale reaches its floor in the settling steps, and stays there") {
  LossScaler scaler(kRule);
  take_steps(scaler, scaler.settling_steps() - 1, true);
  CHECK(scaler.scale() == 2);
  take_steps(scaler, 3, true);
  CHECK(scaler.scale() == 1);
}

TEST_CASE("a fixed scale never moves") {
  LossScaler scaler = LossScaler::fixed(128);
  take_steps(scaler, 5, true);
  CHECK(scaler.scale() == 128);
  take_steps(scaler, 5, false);
  CHECK(scaler.scale() == 128);
  scaler.restore({.scale = 4});
  CHECK(scaler.scale() == 128);
  CHECK(scaler.settling_steps() == 0);
}

}  // namespace
}  // namespace wafersim

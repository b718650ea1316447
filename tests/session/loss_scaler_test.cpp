#include "session/loss_scaler.h"

#include <doctest/doctest.h>

#include "base/chip_file.h"
#include "tests/support/refusal.h"
#include "tests/support/steps.h"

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

/// What a workload with this `precision` gets on a chip.
LossScalingSpec rule_of(const std::string& chip, const std::string& precision) {
  return read_precision(yaml(precision), {}, load_chip(yaml(chip)).numerics).loss_scaling;
}

TEST_CASE("Ascend's scale shrinks at every second bad step, and grows after good ones in a row") {
  LossScaler scaler(rule_of("ascend-910", "loss_scaling: {initial: 1000, steps_per_increase: 10}"));
  scaler.update(true);
  take_steps(scaler, 9, false);
  CHECK(scaler.scale() == 1000);
  scaler.update(true);
  CHECK(scaler.scale() == 800);

  take_steps(scaler, 9, false);
  scaler.update(true);
  take_steps(scaler, 9, false);
  CHECK(scaler.scale() == 800);
  scaler.update(false);
  CHECK(scaler.scale() == 1600);
  scaler.update(true);
  CHECK(scaler.scale() == 1600);

  scaler.restore({.scale = 1000});
  take_steps(scaler, scaler.settling_steps() - 1, true);
  CHECK(scaler.scale() > 1);
  scaler.update(true);
  CHECK(scaler.scale() == 1);
}

TEST_CASE("Cerebras's PyTorch rule starts at its cap, which is higher for cbfloat16") {
  const std::string pytorch = "loss_scaling: {rule: pytorch}";
  CHECK(rule_of("cs2", "policy: mixed_cbfloat16").initial == 0x1p15);
  CHECK(rule_of("cs2", pytorch).initial == 0x1p15);
  CHECK(rule_of("cs3", "loss_scaling: {rule: pytorch, maximum: 64}").initial == 64);
  LossScaler scaler(rule_of("cs2", pytorch + "\npolicy: mixed_cbfloat16"));
  CHECK(scaler.scale() == 0x1p31);
  take_steps(scaler, 100, false);
  scaler.update(true);
  CHECK(scaler.scale() == 0x1p30);
}

TEST_CASE("the bounds that a workload leaves give way to those that it sets") {
  CHECK(rule_of("cs2", "loss_scaling: {initial: 65536}").maximum == 65536);
  CHECK(rule_of("cs2", "loss_scaling: {maximum: 128}").initial == 128);
  CHECK(rule_of("cs2", "loss_scaling: {minimum: 1e6}").initial == 1e6);
  CHECK_REFUSED(rule_of("cs2", "loss_scaling: {initial: 8, maximum: 4}"), "out of range");
  CHECK_REFUSED(rule_of("cs2", "loss_scaling: {minimum: 8, maximum: 4}"), "out of range");
  CHECK_REFUSED(rule_of("cs2", "loss_scaling: {rule: pytorh}"), "did you mean 'pytorch'");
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

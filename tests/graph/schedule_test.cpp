#include "graph/optimizers/schedule.h"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

void check_schedule(const std::string& text, const std::function<double(double)>& formula) {
  CAPTURE(text);
  const Schedule schedule = read_schedule(yaml(text));
  for (int updates = 0; updates <= 35; ++updates) {
    CAPTURE(updates);
    CHECK(schedule(updates) == doctest::Approx(formula(updates)).epsilon(1e-8));
  }
}

std::string decay(const std::string& type, const std::string& more) {
  return "{type: " + type + "_decay, initial_learning_rate: 2, decay_steps: 10, " + more + "}";
}

double half_cosine(double t) { return (1 + std::cos(std::numbers::pi * std::min(t / 10, 1.))) / 2; }

TEST_CASE("each schedule follows Keras's formula") {
  check_schedule("0.25", [](double) { return 0.25; });
  check_schedule(decay("exponential", "decay_rate: 0.7"),
                 [](double t) { return 2 * std::pow(0.7, t / 10); });
  check_schedule(decay("exponential", "decay_rate: 0.7, staircase: true"),
                 [](double t) { return 2 * std::pow(0.7, std::floor(t / 10)); });
  check_schedule(decay("inverse_time", "decay_rate: 3"),
                 [](double t) { return 2 / (1 + 3 * t / 10); });
  check_schedule(decay("inverse_time", "decay_rate: 3, staircase: true"),
                 [](double t) { return 2 / (1 + 3 * std::floor(t / 10)); });
  check_schedule(decay("polynomial", "power: 1.5"), [](double t) {
    return (2 - 1e-4) * std::pow(1 - std::min(t, 10.) / 10, 1.5) + 1e-4;
  });
  check_schedule(decay("polynomial", "end_learning_rate: 0.5, cycle: true"), [](double t) {
    return t == 0 ? 2 : 1.5 * (1 - t / (10 * std::ceil(t / 10))) + 0.5;
  });
  check_schedule(decay("cosine", "alpha: 0.1"),
                 [](double t) { return 2 * (0.9 * half_cosine(t) + 0.1); });
  check_schedule(decay("cosine", "warmup_target: 6, warmup_steps: 4"),
                 [](double t) { return t < 4 ? 2 + t : 6 * half_cosine(t - 4); });
  check_schedule("{type: piecewise_constant_decay, boundaries: [3, 20], values: [1, 0.5, 0.1]}",
                 [](double t) { return t <= 3    ? 1
                                       : t <= 20 ? 0.5
                                                 : 0.1; });
}

TEST_CASE("each schedule of a sequence takes over at its boundary") {
  const std::string parts =
      "type: sequence, boundaries: [4], schedules: [0.5, "
      "{type: inverse_square_root_decay, scale: 3, warmup_steps: 6}]";
  check_schedule("{" + parts + "}",
                 [](double t) { return t < 4 ? 0.5 : 3 / std::sqrt(std::max(t - 4, 6.)); });
  check_schedule("{restart: false, " + parts + "}",
                 [](double t) { return t < 4 ? 0.5 : 3 / std::sqrt(std::max(t, 6.)); });
}

TEST_CASE("a schedule that makes no sense is refused") {
  const std::pair<std::string, std::string> cases[] = {
      {"{type: cosine_decoy}", "cosine_decay"},
      {decay("exponential", "staircase: true"), "decay_rate"},
      {decay("cosine", "warmup_steps: 5"), "add warmup_target"},
      {"{type: piecewise_constant_decay, boundaries: [5, 5], values: [3, 2, 1]}", "do not rise"},
      {"{type: piecewise_constant_decay, boundaries: [5], values: [3]}", "one more value"},
  };
  for (const auto& each : cases) {
    CHECK_REFUSED(read_schedule(yaml(each.first)), each.second.c_str());
  }
}

}  // namespace
}  // namespace wafersim

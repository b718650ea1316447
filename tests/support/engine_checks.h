#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <sstream>
#include <string>

#include "sim/cycle/cycle_engine.h"
#include "sim/status_flag.h"
#include "sim/values/values_engine.h"
#include "tests/support/compiled_case.h"

namespace wafersim::testing {

inline TensorValues first_values(const StepGraph& step) {
  TensorValues values(step.graph.tensors.size());
  for (const StepGraph::Variable& variable : step.variables) {
    values[variable.tensor] = step.initial_values(variable, /*seed=*/1);
  }
  return values;
}

inline void feed(const StepGraph& step, TensorValues& values, int64_t updates) {
  std::mt19937 random(updates);
  const auto fill = [&](std::optional<TensorId> id, auto value) {
    if (!id) return;
    values[*id].resize(element_count(step.graph.tensors[*id].shape));
    std::ranges::generate(values[*id], value);
  };
  // Some are whole, so that they find a row if they are ids.
  const auto sample = [&] {
    const float value = static_cast<float>(random() % 2001) / 1000 - 1;
    return random() % 2 == 0 ? value : std::round(value + 1);
  };
  for (const TensorId id : step.inputs) fill(id, sample);
  for (const TensorId id : step.labels) fill(id, [&] { return static_cast<float>(random() % 2); });
  fill(step.sample_weights, [] { return 0.125F; });
  for (const StepGraph::Scalar& scalar : step.scalars) {
    const StepState state{.learning_rate = 0.01, .updates = updates, .loss_scale = 8};
    values[scalar.tensor] = {static_cast<float>(scalar.value(state))};
  }
}

/// The variables and outputs that differ in any bit.
inline std::string differences(const Dataflow& dataflow, const TensorValues& ours,
                               const TensorValues& theirs) {
  const auto bits_of = [](float value) { return encode(kFloat32, value); };
  std::string found;
  for (size_t id = 0; id < ours.size(); ++id) {
    const Tensor& tensor = dataflow.tensors[id];
    if (tensor.lifetime != Lifetime::variable && tensor.lifetime != Lifetime::output) continue;
    REQUIRE(std::ssize(ours[id]) == element_count(tensor.shape));
    const auto [a, b] = std::ranges::mismatch(ours[id], theirs[id], {}, bits_of, bits_of);
    if (a != ours[id].end())
      found += fmt::format("{}[{}]: {}, not {}\n", tensor.name, a - ours[id].begin(), *a, *b);
  }
  return found;
}

inline std::string listing_of(const Program& program) {
  std::ostringstream text;
  dump(program, text);
  return text.str();
}

inline double error_of(const StepTiming& timing, const StepTiming& truth) {
  return std::abs(static_cast<double>(timing.cycles) / static_cast<double>(truth.cycles) - 1);
}

/// WAFERSIM_CASES multiplies the number of random cases, for a longer hunt.
inline int cases_to_draw(int usual) {
  const char* factor = std::getenv("WAFERSIM_CASES");  // NOLINT(concurrency-mt-unsafe)
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

inline void check_same_bits(const StepGraph& step, const Program& program, const Chip& chip) {
  TensorValues by_cycle = first_values(step);
  by_cycle.resize(program.dataflow.tensors.size());
  TensorValues by_values = by_cycle;
  ValuesEngine engine(program.dataflow, /*threads=*/2);
  for (int64_t number = 0; number < 2; ++number) {
    feed(step, by_cycle, number);
    feed(step, by_values, number);
    engine.run(by_values, {.seed = 7, .step = number});
    copy_status_flag(program.dataflow, by_values, by_cycle);
    run_by_cycle(program, chip, by_cycle, {.seed = 7, .step = number});
    const std::string wrong = differences(program.dataflow, by_cycle, by_values);
    CHECK_MESSAGE(wrong.empty(), wrong, listing_of(program));
    if (!wrong.empty()) break;
  }
}

}  // namespace wafersim::testing

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <cmath>

#include "sim/cycle/cycle_engine.h"
#include "sim/step_account.h"
#include "sim/stream/stream_engine.h"
#include "sim/values/values_engine.h"
#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

TensorValues first_values(const StepGraph& step) {
  TensorValues values(step.graph.tensors.size());
  for (const StepGraph::Variable& variable : step.variables) {
    values[variable.tensor] = step.initial_values(variable, /*seed=*/1);
  }
  return values;
}

void feed(const StepGraph& step, TensorValues& values, int64_t updates) {
  std::mt19937 random(updates);
  const auto fill = [&](std::optional<TensorId> id, auto value) {
    if (!id) return;
    values[*id].resize(element_count(step.graph.tensors[*id].shape));
    std::ranges::generate(values[*id], value);
  };
  for (const TensorId id : step.inputs)
    fill(id, [&] { return static_cast<float>(random() % 2001) / 1000 - 1; });
  for (const TensorId id : step.labels) fill(id, [&] { return static_cast<float>(random() % 2); });
  fill(step.sample_weights, [] { return 0.125F; });
  for (const StepGraph::Scalar& scalar : step.scalars) {
    const StepState state{.learning_rate = 0.01, .updates = updates, .loss_scale = 8};
    values[scalar.tensor] = {static_cast<float>(scalar.value(state))};
  }
}

std::vector<uint32_t> bits_of_results(const Dataflow& dataflow, const TensorValues& values) {
  std::vector<uint32_t> bits;
  for (size_t id = 0; id < values.size(); ++id) {
    const Lifetime lifetime = dataflow.tensors[id].lifetime;
    if (lifetime != Lifetime::variable && lifetime != Lifetime::output) continue;
    for (const float value : values[id]) bits.push_back(encode(kFloat32, value));
  }
  return bits;
}

double error_of(const StepTiming& timing, const StepTiming& truth) {
  return std::abs(static_cast<double>(timing.cycles) / static_cast<double>(truth.cycles) - 1);
}

TEST_CASE("the cycle and values engines give the same bits on random networks") {
  CHECK(rc::check([] {
    const Case drawn =
        RandomCases(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint32_t>())))
            .next();
    RC_LOG() << drawn.describe();
    const StepGraph step = drawn.step_graph();
    const Chip chip = drawn.chip();
    const Program program = compile(step.graph, chip, drawn.options);

    TensorValues by_cycle = first_values(step);
    TensorValues by_values = by_cycle;
    ValuesEngine engine(program.dataflow, /*threads=*/2);
    for (int64_t number = 0; number < 2; ++number) {
      feed(step, by_cycle, number);
      feed(step, by_values, number);
      run_by_cycle(program, chip, by_cycle, {.seed = 7, .step = number});
      engine.run(by_values, {.seed = 7, .step = number});
      const std::vector<uint32_t> bits = bits_of_results(program.dataflow, by_cycle);
      RC_ASSERT(!bits.empty());
      RC_ASSERT(bits == bits_of_results(program.dataflow, by_values));
    }
  }));
}

TEST_CASE("stream agrees with cycle on random networks, with its shortcuts and without") {
  constexpr int kCases = 200;
  RandomCases cases(1);
  int within_five_percent = 0;
  double worst = 0;
  for (int i = 0; i < kCases; ++i) {
    const Case drawn = cases.next();
    INFO(drawn.describe());
    const Chip chip = drawn.chip();
    const Program program = drawn.program();
    const StepTiming cycle = time_by_cycle(program, chip);
    const StepTiming stream = time_by_stream(program, chip);
    worst = std::max(worst, error_of(stream, cycle));
    within_five_percent += error_of(stream, cycle) <= 0.05 ? 1 : 0;
    CHECK(stream.flit_hops == cycle.flit_hops);
    CHECK(static_cast<double>(cycle.cycles) >= StepAccount(program, chip).least_cycles());
    CHECK(error_of(stream, time_by_stream(program, chip, {.skip_repeats = false})) <= 0.001);
    CHECK(error_of(stream, time_by_stream(program, chip, {.representative_tiles = false})) <= 0.05);
  }
  MESSAGE(within_five_percent, " of ", kCases, " within 5%, the worst ", 100 * worst, "% off");
  CHECK(within_five_percent >= kCases * 95 / 100);
  CHECK(worst <= 0.15);
}

}  // namespace
}  // namespace wafersim::testing

#include <doctest/doctest.h>

#include <limits>
#include <set>

#include "mapping/pipeline/equal_stages.h"
#include "mapping/pipeline/lowering.h"
#include "mapping/pipeline/strips.h"
#include "mapping/primitives.h"
#include "sim/checker.h"
#include "sim/conductor/conductor.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

/// All that it takes to plan a pipeline by hand.
struct Planner {
  explicit Planner(const Case& job)
      : chip(job.chip()),
        groundwork(lower_to_primitives(job.step_graph().graph), Execution::pipeline, false) {}

  LayerChain chain_for(const PipelinePlan& made) {
    return {probe, made.grain_of(made.floor.widths[0]), made.sharing, chip};
  }
  Program lower(const PipelinePlan& made) {
    Program program = lower_to_pipeline(made.stages, made.floor, made.sharing, probe, chip);
    CHECK(check_program(program, chip).empty());
    return program;
  }

  Chip chip;
  Groundwork groundwork;
  Probe::Findings findings;
  Probe probe{groundwork, chip, 2048, findings};
};

TEST_CASE("stages take a micro-batch and a gradient in turn, and so keep one for each stage left") {
  constexpr int kStages = 4;
  constexpr int kMicroBatches = 16;
  Planner planner({.model = mlp(16, {16, 16, 16, 16, 16}), .batch = 2 * kMicroBatches});
  PipelinePlan plan{.floor = {1, 2, std::vector(kStages, 2)}, .sharing = {2, kMicroBatches}};
  const LayerChain chain = planner.chain_for(plan);
  plan.stages = chain.stages_of({0, 2, 3, 4, chain.links()});
  const Program program = planner.lower(plan);
  for (int stage = 0; stage < kStages; ++stage) {
    int64_t most = 0;
    for (const Buffer& buffer : program.code.buffers) {
      if (buffer.kind == MemoryKind::activations && !buffer.layout.is_split(Along::turn) &&
          buffer.layout.area == program.zones[stage].area) {
        most = std::max(most, buffer.slots);
      }
    }
    CHECK(most == kStages - stage);
  }

  // Where each stage takes as long, the step is what the textbook gives for such a schedule.
  std::vector<RoutineTiming> times(program.routines.size());
  std::set<std::pair<int, bool>> passes;
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    if (!sweep.over_samples || routine.zones.size() > 1 || program.has_host_ports(routine)) return;
    const int stage = routine.zones[0];
    if (!passes.emplace(stage, routine.lag > 0).second) return;
    times[&routine - program.routines.data()].cycles =
        stage == kStages - 1 ? 300 : (routine.lag > 0 ? 200 : 100);
  });
  planner.chip.fabric.route_switch_cycles = 0;
  CHECK(conduct(program, planner.chip, times).cycles == 300 * (kMicroBatches + kStages - 1));
}

TEST_CASE("no cuts make the slowest of three equal stages faster than those that are found") {
  Planner planner({.model = mlp(24, {64, 8, 96, 16, 16, 128, 8, 48, 32, 8}), .batch = 8});
  const LayerChain chain = planner.chain_for({.floor = {3, 2, {4}}, .sharing = {4, 2}});
  const auto slowest = [&](const Cuts& cuts) {
    double most = 0;
    for (size_t i = 1; i < cuts.size(); ++i) {
      most = std::max(most, chain.work_before()[cuts[i]] - chain.work_before()[cuts[i - 1]] +
                                chain.cut_before()[cuts[i]] + chain.cut_before()[cuts[i - 1]]);
    }
    return most;
  };
  double least = std::numeric_limits<double>::infinity();
  for (int first = 1; first < chain.links(); ++first) {
    for (int second = first + 1; second < chain.links(); ++second)
      least = std::min(least, slowest({0, first, second, chain.links()}));
  }
  CHECK(slowest(fastest_cuts(chain, 3)) == doctest::Approx(least).epsilon(0.003));
}

TEST_CASE("a first stage that is short of SRAM hands layers on") {
  Planner planner({.model = mlp(32, std::vector(12, 32)), .batch = 64});
  PipelinePlan plan{.floor = {4, 2, {2}}, .sharing = {8, 8}};
  const LayerChain chain = planner.chain_for(plan);
  const Cuts fastest = fastest_cuts(chain, 4);
  plan.stages = chain.stages_of(fastest);
  const Burdens burdens(chain, planner.probe, plan.grain_of(2), plan.sharing, planner.chip.pe);
  const int64_t before = loads_of(plan, planner.probe, planner.chip)[0].bytes;

  constexpr int64_t kPlenty = 1 << 20;
  const std::optional<Cuts> cuts = cuts_that_fit(
      chain, burdens, fastest, std::array<int64_t, 4>{-1000, kPlenty, kPlenty, kPlenty});
  REQUIRE(cuts);
  plan.stages = chain.stages_of(*cuts);
  CHECK(loads_of(plan, planner.probe, planner.chip)[0].bytes <= before - 1000);
  CHECK(
      !cuts_that_fit(chain, burdens, fastest, std::array<int64_t, 4>{-1000, -1000, -1000, -1000}));
}

TEST_CASE("strips of the widths that their layers need beat equal ones") {
  Planner planner({.model = mlp(48, {128, 128}), .mode = Mode::predict, .batch = 16});
  PipelinePlan plan{.floor = {1, 1, {13, 13}}, .sharing = {16, 1}};
  const LayerChain chain = planner.chain_for(plan);
  plan.stages = chain.stages_of(chain.even_cuts(2));
  const std::optional<PipelinePlan> strips =
      in_fastest_strips(plan, 26, planner.probe, planner.chip);
  REQUIRE(strips);
  CHECK(strips->floor.size().width <= 26);
  CHECK(time_by_stream(planner.lower(*strips), planner.chip).cycles <
        time_by_stream(planner.lower(plan), planner.chip).cycles);
}

}  // namespace
}  // namespace wafersim::testing

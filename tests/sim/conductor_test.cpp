#include "sim/conductor/conductor.h"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "base/error.h"
#include "sim/conductor/launch_cost.h"
#include "tests/support/pick.h"
#include "tests/support/program_builder.h"

namespace wafersim::testing {
namespace {

/// Routines whose times are given, on a chip whose store moves a byte in each cycle.
struct Score : ProgramBuilder {
  explicit Score(int zones = 1) : ProgramBuilder({zones, 1}, row_of(zones)) {
    chip.clock_hz = chip.io.store_bytes_per_second = 1024;
    chip.io.store_layer_seconds = 0;
    chip.pe.instruction_bytes = 0;
    chip.fabric.ramp_latency = 0;
  }

  static std::vector<Rect> row_of(int zones) {
    std::vector<Rect> areas;
    for (int x = 0; x < zones; ++x) areas.push_back(Rect::at({x, 0}));
    return areas;
  }

  void work(int64_t cycles, Routine made = {}) {
    routine(std::move(made));
    times.push_back({.cycles = cycles});
    times.back().bound[Bottleneck::arithmetic] = static_cast<double>(cycles);
  }

  /// Gives the last routine a port that reads or writes a tensor.
  void port(TensorId id, bool writes) {
    Instruction instruction;
    (writes ? instruction.outputs : instruction.inputs).push_back(memory(host(id)));
    emit(port_under({program.routines.back().zones[0], 0}), instruction);
  }

  TensorId words(int64_t count, MemoryKind kind = MemoryKind::gradients, int layer = 0) {
    return tensor({.shape = {count}, .kind = kind, .layer = layer});
  }

  /// It takes four cycles for each word of either tensor.
  int job(TensorId from, TensorId to) {
    return append(program.dataflow.primitives, {.inputs = {{from}}, .outputs = {{to}}});
  }

  StepTiming step() const { return conduct(program, chip, times); }

  Chip chip = cs2_with();
  std::vector<RoutineTiming> times;
};

/// Two layers: forward in order, backward in reverse, and the store updates each in `update`
/// cycles.
Score training(int64_t pass, int64_t update, bool updates_wait_for_all) {
  Score score;
  score.program.execution = Execution::weight_streaming;
  std::vector<TensorId> weights;
  std::vector<TensorId> gradients;
  for (const int layer : {0, 1}) {
    weights.push_back(score.words(update / 8, MemoryKind::weights, layer));
    gradients.push_back(score.words(update / 8));
    score.work(pass, {.layer = layer});
    score.port(weights[layer], false);
  }
  const TensorId flag = score.words(0);
  for (const int layer : {1, 0}) {
    score.work(pass, {.layer = layer});
    score.port(gradients[layer], true);
  }
  score.port(flag, true);
  score.sweep(false, {score.job(gradients[1], weights[1]), score.job(gradients[0], weights[0])});
  if (updates_wait_for_all) score.program.dataflow.primitives[0].inputs.push_back({flag});
  return score;
}

TEST_CASE("one zone takes each launch of each micro-batch, and other sweeps once") {
  Score score;
  score.program.sharing = {.micro_batches = 7, .panels = 3};
  score.work(100);
  score.work(10, {.lag = 2, .layer = 1});
  score.sweep(false);
  score.work(5);
  const StepTiming step = score.step();
  CHECK(step.cycles == 775);
  CHECK(step.fill_cycles == 0);
  CHECK(step.layers[0].bound.total() == 705);
  CHECK(step.bottleneck == Bottleneck::arithmetic);
  CHECK(step.bottleneck_share == 1);
}

TEST_CASE("a pipeline goes at its slowest stage's pace, and its steps overlap") {
  CHECK(rc::check([] {
    const int stages = pick(2, 6);
    Score score(stages);
    score.program.sharing.micro_batches = pick(1, 5);
    int64_t all = 0;
    int64_t slowest = 0;
    for (int stage = 0; stage < stages; ++stage) {
      const int64_t cycles = pick(1, 100);
      score.work(cycles, {.zones = {stage}});
      if (stage + 1 < stages) score.work(0, {.zones = {stage, stage + 1}});
      all += cycles;
      slowest = std::max(slowest, cycles);
    }
    const StepTiming step = score.step();
    RC_ASSERT(step.cycles == slowest * score.program.sharing.micro_batches);
    RC_ASSERT(step.fill_cycles == all - slowest);
  }));
}

TEST_CASE("the period is that of starting each launch, in order, as soon as its zones are free") {
  CHECK(rc::check([] {
    const int zones = pick(1, 4);
    const int micro_batches = pick(1, 4);
    Score score(zones);
    score.program.sharing.micro_batches = micro_batches;
    for (int count = pick(1, 10); count > 0; --count) {
      Routine routine{.zones = {pick(0, zones - 1)}, .lag = pick(0, 3)};
      if (const int other = pick(0, zones - 1); other > routine.zones[0]) {
        routine.zones.push_back(other);
      }
      score.work(pick(1, 100), routine);
    }

    std::vector<int64_t> free(zones);
    const auto end_of_more_steps = [&](int steps) {
      for (int round = 0; round < steps * (micro_batches + 3); ++round) {
        for (size_t id = 0; id < score.times.size(); ++id) {
          const Routine& routine = score.program.routines[id];
          const int micro_batch = round % (micro_batches + 3) - routine.lag;
          if (micro_batch < 0 || micro_batch >= micro_batches) continue;
          int64_t& first = free[routine.zones.front()];
          int64_t& second = free[routine.zones.back()];
          first = second = std::max(first, second) + score.times[id].cycles;
        }
      }
      return std::ranges::max(free);
    };
    const int64_t settled = end_of_more_steps(240);
    const int64_t period = (end_of_more_steps(240) - settled) / 240;
    RC_ASSERT(std::abs(score.step().cycles - period) <= period / 50);
  }));
}

TEST_CASE("a step that must come back to its first stage drains the pipeline") {
  Score score(2);
  score.work(100, {.zones = {0}});
  score.work(0, {.zones = {0, 1}});
  score.work(150, {.zones = {1}});
  score.work(0, {.zones = {1, 0}, .lag = 1});
  score.work(100, {.zones = {0}, .lag = 1});
  CHECK(score.step().cycles == 350);
  CHECK(score.step().bound[Bottleneck::waiting] == 150);
}

TEST_CASE("zones with ports take the host's link in turn, and others do not wait for it") {
  Score score(2);
  score.program.sharing.micro_batches = 10;
  score.work(100, {.zones = {0}});
  score.port(score.words(1), false);
  score.work(70, {.zones = {1}});
  CHECK(score.step().cycles == 1000);
  score.port(score.words(1), true);
  CHECK(score.step().cycles == 1700);
}

TEST_CASE("the host's link is named once it binds, though the busiest zone has no port") {
  const auto step_with = [](int64_t transfer) {
    Score score(3);
    score.work(100, {.zones = {0}});
    for (const int zone : {1, 2}) {
      score.work(transfer, {.zones = {zone}});
      score.port(score.words(1), false);
      std::swap(score.times.back().bound[Bottleneck::io],
                score.times.back().bound[Bottleneck::arithmetic]);
    }
    return score.step();
  };
  CHECK(step_with(45).bound[Bottleneck::arithmetic] == 100);
  CHECK(step_with(55).bound[Bottleneck::io] == 110);
}

TEST_CASE("a zone waits for a sum that another gathers in the host") {
  Score score(2);
  score.program.sharing.micro_batches = 3;
  const TensorId sum = score.words(1);
  score.work(100, {.zones = {0}});
  score.port(sum, true);
  score.sweep(true);
  score.work(1, {.zones = {1}});
  score.port(sum, false);
  score.work(50, {.zones = {1}});
  const StepTiming step = score.step();
  CHECK(step.cycles_of(1) == 300 + 3 * 51);
}

TEST_CASE("the store updates a layer while the wafer works on another") {
  // Only the first layer's update stands between the backward pass and the next forward pass.
  CHECK(training(1000, 80, false).step().cycles == 4080);
  CHECK(training(1000, 1000, false).step().cycles == 5000);
  // A longer update of the second layer is still in the way.
  CHECK(training(1000, 1080, false).step().cycles == 5160);
}

TEST_CASE("of the ready updates, the store first takes the one that is needed soonest") {
  CHECK(training(1000, 800, true).step().cycles == 4800);
  const StepTiming hidden = training(1000, 1000, true).step();
  CHECK(hidden.cycles == 5000);
  CHECK(hidden.bottleneck == Bottleneck::arithmetic);
  CHECK(training(1000, 1080, true).step().cycles == 5160);

  const StepTiming bound = training(1000, 8000, true).step();
  CHECK(bound.cycles == 19000);
  CHECK(bound.bottleneck == Bottleneck::weight_store);
  CHECK(bound.bound[Bottleneck::weight_store] == 16000);
  CHECK(bound.bound[Bottleneck::arithmetic] == 3000);
}

TEST_CASE("gradients are whole after the last micro-batch, and a layer is served once a step") {
  Score score = training(1000, 80, true);
  score.program.sharing.micro_batches = 5;
  CHECK(score.step().cycles == 20080);
  score.chip.io.store_layer_seconds = 0.5;
  CHECK(score.step().cycles == 20080 + 2 * 512);
  score.program.execution = Execution::pipeline;
  CHECK(score.step().cycles == 20080);
}

TEST_CASE("the store must keep up with work that no routine waits for") {
  Score score;
  score.work(1000);
  score.sweep(false, {score.job(score.words(100), score.words(100))});
  CHECK(score.step().cycles == 1000);
  score.program.dataflow.tensors[0].shape = {200};
  CHECK(score.step().cycles == 1200);
  CHECK(score.step().bottleneck == Bottleneck::weight_store);
  score.chip.io.store_bytes_per_second = 1e-12;
  CHECK_THROWS_AS(score.step(), InputError);
}

TEST_CASE("a timeline has each launch and each job where the conductor put it") {
  const Score score = training(1000, 80, false);
  const Timeline timeline = record_timeline(score.program, score.chip, score.times, 2, 100);
  const auto starts_of = [](const Track& track) {
    std::vector<Cycle> starts;
    for (const TimeSlice& slice : track.slices) starts.push_back(slice.start);
    return starts;
  };
  REQUIRE(timeline.tracks.size() == 3);
  CHECK(timeline.resolution == 0);
  CHECK(starts_of(timeline.tracks[0]) ==
        std::vector<Cycle>{0, 1000, 2000, 3000, 4080, 5080, 6080, 7080});
  CHECK(timeline.tracks[0].slices[5].layer == 1);
  CHECK(timeline.tracks[0].slices[5].step == 1);
  CHECK(timeline.tracks[2].name == "weight store");
  CHECK(starts_of(timeline.tracks[2]) == std::vector<Cycle>{3000, 4000, 7080, 8080});
}

TEST_CASE("a timeline that must join its slices loses no launch and no cycle") {
  CHECK(rc::check([] {
    const int zones = pick(1, 3);
    Score score(zones);
    score.program.sharing.micro_batches = pick(1, 40);
    const int routines = pick(1, 12);
    for (int id = 0; id < routines; ++id) {
      score.work(pick(1, 500), {.zones = {pick(0, zones - 1)}, .layer = pick(0, 1)});
    }
    const size_t most = pick(12, 60);
    const Timeline timeline = record_timeline(score.program, score.chip, score.times, 2, most);
    size_t slices = 0;
    int64_t launches = 0;
    double busy = 0;
    for (const Track& track : timeline.tracks) {
      slices += track.slices.size();
      Cycle free_at = 0;
      for (const TimeSlice& slice : track.slices) {
        RC_ASSERT(std::exchange(free_at, slice.end) <= slice.start);
        launches += slice.parts;
        busy += slice.bound.total();
      }
    }
    const StepTiming step = score.step();
    for (const Workshare& zone : step.zones) busy -= 2 * zone.bound.total();
    RC_ASSERT(slices <= most);
    RC_ASSERT(launches == 2 * score.program.sharing.micro_batches * routines);
    RC_ASSERT(busy == 0);
  }));
}

TEST_CASE("a launch pays for its barrier, its routes, the tree and a new layer's code") {
  ProgramBuilder build({10, 1});
  const TensorId id = build.tensor({"", {4}});
  const int buffer = build.sram(id, {Rect::at({})});
  const Instruction local{
      .space = {4}, .inputs = {build.memory(buffer)}, .outputs = {build.memory(buffer)}};
  const Chip chip = cs2_with(
      "{clock_hz: 1e9, fabric: {hop_latency: 3, ramp_latency: 2, route_switch_cycles: 30},"
      " pe: {instruction_bytes: 16}, io: {tree_level_seconds: 9.536e-7}}");
  const auto cost = [&](int routine) { return launch_costs(build.program, chip)[routine].total(); };
  build.routine();
  build.transfer(build.host(id), buffer, {});
  CHECK(cost(0) == 0);
  for (const int layer : {0, 1}) {
    build.routine({.layer = layer});
    build.emit(Rect::at({}), local);
  }
  constexpr int kCrossing = 5 * 3 + 2 * 2;
  constexpr int kLaunch = 2 * kCrossing + 30;
  // A pipeline has no barrier, and its code stays.
  CHECK(cost(0) == 30);
  CHECK(cost(1) == 0);
  CHECK(cost(2) == 0);
  build.program.execution = Execution::weight_streaming;
  for (const auto& [systems, cycles] : {std::pair(2, 954), {4, 954}, {5, 1908}, {192, 3815}}) {
    build.program.sharing.systems = systems;
    CHECK(cost(0) == kLaunch + kCrossing + 8 + cycles);
  }
  build.program.sharing.systems = 1;
  CHECK(cost(0) == kLaunch + kCrossing + 8);
  CHECK(cost(1) == 0);
  CHECK(cost(2) == kCrossing + 4);
}

}  // namespace
}  // namespace wafersim::testing

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <set>
#include <sstream>

#include "pe/core/cost.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/memory_use.h"
#include "sim/status_flag.h"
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
std::string differences(const Dataflow& dataflow, const TensorValues& ours,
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

std::string listing_of(const Program& program) {
  std::ostringstream text;
  dump(program, text);
  return text.str();
}

double error_of(const StepTiming& timing, const StepTiming& truth) {
  return std::abs(static_cast<double>(timing.cycles) / static_cast<double>(truth.cycles) - 1);
}

/// WAFERSIM_CASES multiplies the number of random cases, for a longer hunt.
int cases_to_draw(int usual) {
  const char* factor = std::getenv("WAFERSIM_CASES");  // NOLINT(concurrency-mt-unsafe)
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

/// Every other case gets less SRAM than it would like, which calls for the mapper's other devices.
Program program_for(const StepGraph& step, const Case& drawn, Chip& chip, bool squeezed) {
  Program roomy = compile(step.graph, chip, drawn.options);
  if (!squeezed) return roomy;
  const Chip usual = chip;
  const int64_t code = roomy.zones[0].code_bytes;
  chip.pe.sram_bytes = code + (memory_use(roomy).peak_bytes_per_pe - code) * 3 / 5;
  try {
    return compile(step.graph, chip, drawn.options);
  } catch (const DoesNotFit&) {
    chip = usual;
    return roomy;
  }
}

void count_devices(const Program& program, std::map<std::string, int>& seen) {
  const bool streams = program.execution == Execution::weight_streaming;
  seen[streams ? "streamed micro-batches" : "pipelined micro-batches"] +=
      program.sharing.micro_batches > 1;
  seen["panels"] += program.sharing.panels > 1;
  seen["systems"] += program.sharing.systems > 1;
  seen["stages side by side"] += program.zones[0].area.width < program.grid.width;
  seen["stages in bands"] += program.zones[0].area.height < program.grid.height;
  seen["trees"] += std::ranges::any_of(program.dataflow.primitives, [](const Primitive& sum) {
    return std::ranges::any_of(sum.order, [](const SumLevel& level) { return level.group > 0; });
  });
}

void check_same_bits(const StepGraph& step, const Program& program, const Chip& chip) {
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

TEST_CASE("the cycle and values engines give the same bits on random networks") {
  std::map<std::string, int> seen;
  for (int i = 0; i < cases_to_draw(160); ++i) {
    RandomCases cases(i);
    const Case drawn = i % 4 < 3 ? cases.next_graph() : cases.next();
    INFO("case ", i, "\n", drawn.describe());
    const StepGraph step = drawn.step_graph();
    Chip chip = drawn.chip();
    const Program program = program_for(step, drawn, chip, i / 4 % 2 == 1);
    count_devices(program, seen);

    check_same_bits(step, program, chip);
  }
  for (const auto& [device, count] : seen) {
    const std::string& name = device;
    CHECK_MESSAGE(count > 0, "no case had ", name);
  }
}

TEST_CASE("the engines give the same bits with any format, rounding, accumulator and matrix unit") {
  for (int i = 0; i < cases_to_draw(100); ++i) {
    RandomCases cases(2000 + i);
    const Case drawn = cases.with_rare_arithmetic(i % 2 == 0 ? cases.next_graph() : cases.next());
    INFO("case ", i, "\n", drawn.describe());
    const StepGraph step = drawn.step_graph();
    Chip chip = drawn.chip();
    check_same_bits(step, program_for(step, drawn, chip, i / 2 % 2 == 1), chip);
  }
}

TEST_CASE("with sparse weights, the engines give the same bits and nearly the same time") {
  int weights_skipped = 0;
  int gradients_skipped = 0;
  for (int i = 0; i < cases_to_draw(60); ++i) {
    RandomCases cases(1000 + i);
    Case drawn = i % 2 == 0 ? cases.next_graph() : cases.next();
    drawn.weight_sparsity = std::array{0.3, 0.5, 0.9}[i % 3];
    if (i % 5 > 0) drawn.options.execution = Execution::weight_streaming;
    INFO("case ", i, "\n", drawn.describe());
    const StepGraph step = drawn.step_graph();
    Chip chip = drawn.chip();
    const Program program = program_for(step, drawn, chip, i / 4 % 2 == 1);
    for (const Instruction& instruction : program.code.instructions) {
      if (instruction.opcode != Opcode::contract || !instruction.skipping.is_on()) continue;
      ++(instruction.stream_in() != nullptr ? weights_skipped : gradients_skipped);
    }

    check_same_bits(step, program, chip);
    const StepTiming cycle = time_by_cycle(program, chip);
    const StepTiming stream = time_by_stream(program, chip);
    CHECK(stream.flit_hops == cycle.flit_hops);
    CHECK(error_of(stream, cycle) <= 0.15);
  }
  CHECK(weights_skipped > 0);
  CHECK(gradients_skipped > 0);
}

TEST_CASE("an infinity does not meet the weights that are skipped, on either engine") {
  const Case job{.model = "{input: {shape: [12]}, layers: [{type: dense, units: 40}]}",
                 .mode = Mode::predict,
                 .batch = 4,
                 .options = {Execution::weight_streaming, Size{3, 2}},
                 .weight_sparsity = 0.75};
  const StepGraph step = job.step_graph();
  const Program program = job.program();
  TensorValues by_cycle = first_values(step);
  feed(step, by_cycle, 0);
  by_cycle[step.inputs[0]][5] = std::numeric_limits<float>::infinity();
  TensorValues by_values = by_cycle;
  run_by_cycle(program, job.chip(), by_cycle, {});
  ValuesEngine(program.dataflow, /*threads=*/1).run(by_values, {});
  CHECK(differences(program.dataflow, by_cycle, by_values) == "");

  const std::vector<float>& kernel = by_values[step.variables[0].tensor];
  for (int unit = 0; unit < 40; ++unit) {
    CHECK(std::isfinite(by_values[step.predictions[0]][unit]) == (kernel[5 * 40 + unit] == 0));
  }
}

TEST_CASE(
    "as SRAM shrinks, a deep network is recomputed and then spilled, with the same bits on both "
    "engines") {
  Case job{.model = mlp(8, std::vector(24, 16)),
           .arch_overrides = "{io: {store_layer_seconds: 0}}",
           .batch = 48,
           .options = {Execution::weight_streaming, Size{2, 3}}};
  const StepGraph step = job.step_graph();
  Chip chip = job.chip();
  // Tasks that take this long call for the longest vectors.
  chip.pe.data_task_cycles = 100;
  std::set<std::pair<bool, bool>> devices;
  for (int64_t bytes = 20'000; bytes > 1'500; bytes = bytes * 4 / 5) {
    chip.pe.sram_bytes = chip.pe.runtime_bytes + bytes;
    const Program program = compile(step.graph, chip, job.options);
    if (devices.emplace(program.recomputes, program.spills).second)
      check_same_bits(step, program, chip);
  }
  CHECK(devices.size() == 3);
}

TEST_CASE("a long input of one channel crosses the host's link once, and gives the same bits") {
  const Case job{
      .model = "{input: {shape: [24000, 1]}, layers: [{type: conv1d, filters: 8, kernel_size: 3}]}",
      .mode = Mode::predict,
      .batch = 1,
      .options = {Execution::pipeline, Size{8, 48}}};
  const StepGraph step = job.step_graph();
  const Program program = job.program();
  REQUIRE(program.grid.width == 8);
  int64_t wavelets = 0;
  for (const Routine& routine : program.routines) {
    program.for_each_host_buffer(routine, [&](const Buffer& buffer, bool /*is_written*/) {
      if (buffer.tensor != step.inputs[0]) return;
      const Instruction& send = program.code.instructions[routine.classes.back().loops[0].body[0]];
      wavelets += cost_of(program.code, send, job.chip().pe).wavelets_out * routine.repeats.width;
    });
  }
  CHECK(wavelets == 24000 / 2);
  check_same_bits(step, program, job.chip());
}

TEST_CASE("stream agrees with cycle on random networks, with its shortcuts and without") {
  const int count = cases_to_draw(120);
  RandomCases cases(1);
  int within_five_percent = 0;
  double worst = 0;
  for (int i = 0; i < count; ++i) {
    const Case drawn = i % 2 == 0 ? cases.next() : cases.next_graph();
    INFO(drawn.describe());
    const Chip chip = drawn.chip();
    const Program program = drawn.program();
    const StepTiming cycle = time_by_cycle(program, chip);
    const StepTiming stream = time_by_stream(program, chip);
    worst = std::max(worst, error_of(stream, cycle));
    within_five_percent += error_of(stream, cycle) <= 0.05 ? 1 : 0;
    CHECK(stream.flit_hops == cycle.flit_hops);
    CHECK(error_of(stream, time_by_stream(program, chip, {.reuse_routines = false})) <= 0.01);
    CHECK(error_of(stream, time_by_stream(program, chip, {.skip_repeats = false})) <= 0.001);
    CHECK(error_of(stream, time_by_stream(program, chip, {.representative_tiles = false})) <= 0.05);
  }
  MESSAGE(within_five_percent, " of ", count, " within 5%, the worst ", 100 * worst, "% off");
  CHECK(within_five_percent >= count * 95 / 100);
  CHECK(worst <= 0.15);
}

TEST_CASE("jumping over long loops of streamed weights hardly changes their time") {
  for (const Size grid : {Size{40, 30}, {374, 990}}) {
    const Case job{.model = mlp(1088, {4352, 1088}),
                   .arch_overrides = "{io: {store_layer_seconds: 0}}",
                   .batch = grid.height * 64,
                   .options = {Execution::weight_streaming, grid}};
    const Chip chip = job.chip();
    const Program program = job.program();
    const StepTiming whole = time_by_stream(program, chip, {.skip_repeats = false});
    const double error = error_of(time_by_stream(program, chip), whole);
    CHECK(error <= 0.002);
  }
}

}  // namespace
}  // namespace wafersim::testing

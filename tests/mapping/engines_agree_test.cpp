#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "pe/core/cost.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"
#include "sim/values/values_engine.h"
#include "tests/support/engine_checks.h"

namespace wafersim::testing {
namespace {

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
  for (int i = 0; i < cases_to_draw(60); ++i) {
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

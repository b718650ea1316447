#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>

#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"
#include "sim/tally.h"
#include "tests/support/engine_checks.h"

namespace wafersim::testing {
namespace {

/// A random network on a random chip with HBM, whose buffers are mostly too small for its tensors.
std::pair<Case, Chip> draw_case(int number) {
  RandomCases cases(3000 + number);
  Case drawn = number % 4 < 3 ? cases.next_graph() : cases.next();
  std::mt19937 random(number);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  drawn.arch = pick(std::array{"tpu-v2", "tpu-v3", "tpu-v4", "ascend-910", "systolic"});
  drawn.arch_overrides = "{}";
  drawn.precision = pick(std::array{"{}", "{loss_scale: dynamic}", "{policy: float32}"});
  if (number % 5 == 0) {
    drawn = cases.with_rare_arithmetic(drawn);
    // These chips have no choice of accumulator.
    const size_t first = drawn.precision.find("accumulate");
    drawn.precision.erase(first, drawn.precision.find("loss_scale") - first);
  }
  if (number % 3 == 0) drawn.optimizer = "{type: adam, global_clipnorm: 0.5}";
  drawn.options = {.systems = pick(std::array{1, 1, 2, 3, 4, 6})};
  Chip chip = drawn.chip();
  chip.fabric.width = pick(std::array{1, 2, 2, 3, 4, 6});
  chip.fabric.colours = pick(std::array{2, 5, 24, 24});
  chip.pe.sram_bytes = pick(std::array{400, 1000, 3000, 100'000});
  // The fixed costs would hide all others.
  chip.pe.kernel_cycles = chip.hbm.latency_cycles = 0;
  chip.hbm.bytes_per_second /= pick(std::array{1, 30});
  return {drawn, chip};
}

/// With the buffers that it asks for, if it needs larger ones.
Program program_on(Chip& chip, const StepGraph& step, const Case& drawn) {
  for (;;) {
    try {
      return compile(step.graph, chip, drawn.options);
    } catch (const DoesNotFit& misfit) {
      if (misfit.shortage().needed_bytes == 0) throw;
      REQUIRE(misfit.shortage().needed_bytes > chip.pe.sram_bytes);
      chip.pe.sram_bytes = misfit.shortage().needed_bytes;
    }
  }
}

/// In up to so many steps, each with a little less HBM than the last program took.
Program squeezed(Chip& chip, const StepGraph& step, const Case& drawn, int times) {
  Program program = program_on(chip, step, drawn);
  for (; times > 0; --times) {
    Chip smaller = chip;
    smaller.hbm.bytes = memory_use(program).total_bytes * 9 / 10;
    try {
      program = program_on(smaller, step, drawn);
    } catch (const DoesNotFit&) {
      break;
    }
    chip = smaller;
  }
  return program;
}

void count_tiled_devices(const Program& program, std::map<std::string, int>& seen) {
  const auto count = [&](const std::string& device, auto has_it) {
    seen[device] += std::ranges::any_of(program.code.instructions, has_it) ? 1 : 0;
  };
  count("nested loops", [](const Instruction& each) { return each.period > 1; });
  count("sums over turns", [](const Instruction& each) { return each.accumulates; });
  count("sums over cores", [](const Instruction& each) {
    return each.gathers_blocks && each.work.is_split(Along::x);
  });
  count("halos", [](const Instruction& each) {
    return std::ranges::any_of(each.work.splits, [](const Split& cut) { return cut.before > 0; });
  });
  seen["micro-batches"] += program.sharing.micro_batches > 1 ? 1 : 0;
  for (const Sharding sharding : {Sharding::optimizer, Sharding::gradients, Sharding::weights}) {
    seen["shards of " + std::string(name_of(sharding))] += program.sharing.sharding == sharding;
  }
}

/// That the ports of all cores move in a step of one micro-batch.
double bytes_through_ports(const Program& program, const Chip& chip) {
  double wavelets = 0;
  for (const Routine& routine : program.routines) {
    const Tally core = tally_classes(program, routine, chip).front();
    wavelets += (total_of(core.sent) + total_of(core.received)) * routine.repeats.width;
  }
  return wavelets * kWaveletBytes;
}

Case dense_layer(const std::string& arch, int64_t size) {
  return {.model = fmt::format("{{input: {{shape: [{0}]}}, layers: [{{type: dense, units: {0}, "
                               "activation: gelu}}]}}",
                               size),
          .arch = arch,
          .mode = Mode::predict,
          .batch = size};
}

TEST_CASE("on chips with HBM, the engines give the same bits and nearly the same time") {
  std::map<std::string, int> seen;
  const int count = cases_to_draw(100);
  int within_five_percent = 0;
  double worst = 0;
  for (int i = 0; i < count; ++i) {
    auto [drawn, chip] = draw_case(i);
    INFO("case ", i, "\n", drawn.describe());
    const StepGraph step = drawn.step_graph();
    const Program program = squeezed(chip, step, drawn, i % 7);
    count_tiled_devices(program, seen);
    check_same_bits(step, program, chip);

    const StepTiming cycle = time_by_cycle(program, chip);
    const StepTiming stream = time_by_stream(program, chip);
    worst = std::max(worst, error_of(stream, cycle));
    within_five_percent += error_of(stream, cycle) <= 0.05 ? 1 : 0;
    CHECK(stream.flit_hops == cycle.flit_hops);
    CHECK(error_of(stream, time_by_stream(program, chip, {.skip_repeats = false})) <= 0.002);
  }
  MESSAGE(within_five_percent, " of ", count, " within 5%, the worst ", 100 * worst, "% off");
  CHECK(within_five_percent >= count * 95 / 100);
  CHECK(worst <= 0.15);
  for (const auto& [device, cases] : seen) {
    const std::string& name = device;
    CHECK_MESSAGE(cases > 0, "no case had ", name);
  }
}

TEST_CASE("a bias and an activation do not pass through HBM") {
  const Case job = dense_layer("systolic", 256);
  const Program program = job.program();
  const Routine& product = program.routines.back();
  int64_t written = 0;
  program.for_each_host_buffer(product, [&](const Buffer&, bool stored) { written += stored; });
  CHECK(written == 1);
  std::set<Opcode> opcodes;
  for (const Loop& loop : product.classes.front().loops) {
    for (const int id : loop.body) opcodes.insert(program.code.instructions[id].opcode);
  }
  CHECK(opcodes == std::set{Opcode::contract, Opcode::map, Opcode::copy});
}

TEST_CASE("a smaller buffer costs traffic, and loads hide behind a large product") {
  const Case job = dense_layer("tpu-v3", 8192);
  const StepGraph step = job.step_graph();
  Chip chip = job.chip();
  const Program roomy = compile(step.graph, chip, {});
  const Routine& product = roomy.routines.back();
  const double peak_cycles = std::pow(8192.0, 3) / (4 * 128 * 128);
  CHECK(time_by_stream(product, roomy, chip) > peak_cycles);
  CHECK(time_by_stream(product, roomy, chip) < 1.15 * peak_cycles);

  chip.pe.sram_bytes /= 16;
  const Program tight = compile(step.graph, chip, {});
  CHECK(memory_use(tight).peak_bytes_per_pe <= chip.pe.sram_bytes);
  CHECK(bytes_through_ports(tight, chip) > 1.5 * bytes_through_ports(roomy, chip));
}

TEST_CASE("element-wise work goes at the rate that HBM sustains, reads and writes together") {
  const Case job{.model = "{input: {shape: [1000000]}, layers: [{type: relu}]}",
                 .precision = "{policy: float32}",
                 .arch = "tpu-v3",
                 .mode = Mode::predict,
                 .batch = 64};
  const Chip chip = job.chip();
  const Program program = job.program();
  REQUIRE(program.routines.size() == 1);
  const double seconds = time_by_stream(program.routines[0], program, chip) / chip.clock_hz;
  CHECK(2 * 64e6 * 4 / seconds ==
        doctest::Approx(chip.hbm.bytes_per_second * chip.hbm.duty).epsilon(0.02));
  // The batch has to come from the host too.
  const StepTiming step = time_by_stream(program, chip);
  CHECK(step.bottleneck == Bottleneck::io);
  CHECK(static_cast<double>(step.cycles) / chip.clock_hz ==
        doctest::Approx(64e6 * 4 / chip.io.bytes_per_second));
}

TEST_CASE("as HBM shrinks, a deep network is split, recomputed and sharded, with the same bits") {
  const Case job{.model = fmt::format("{{input: {{shape: [12, 8]}}, layers: [{}], loss: "
                                      "mean_squared_error}}",
                                      fmt::join(std::vector<std::string>(16,
                                                                         "{type: dense, units: 8, "
                                                                         "activation: gelu}"),
                                                ", ")),
                 .optimizer = "adam",
                 .arch = "tpu-v3",
                 .batch = 8,
                 .options = {.systems = 4}};
  const StepGraph step = job.step_graph();
  Chip chip = job.chip();
  std::set<std::pair<Sharding, bool>> devices;
  const auto shrink = [&] {
    for (;;) {
      const Program program = compile(step.graph, chip, job.options);
      if (devices.emplace(program.sharing.sharding, program.recomputes).second) {
        check_same_bits(step, program, chip);
      }
      chip.hbm.bytes = memory_use(program).total_bytes - 1;
    }
  };
  CHECK_THROWS_AS(shrink(), DoesNotFit);
  CHECK(devices.contains({Sharding::optimizer, false}));
  CHECK(devices.contains({Sharding::optimizer, true}));
  CHECK(devices.contains({Sharding::weights, true}));
}

}  // namespace
}  // namespace wafersim::testing

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "mapping/kernels/kernel.h"
#include "sim/counters.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

int64_t cycles_of(const Kernel& kernel) {
  return time_by_cycle(compile_kernel(kernel, cs2_with()).program, cs2_with()).cycles;
}

Kernel row_reduce(int pes, int64_t elements, std::optional<ReduceAlgorithm> algorithm) {
  return {
      .type = Kernel::Type::reduce, .grid = {pes, 1}, .elements = elements, .algorithm = algorithm};
}

void check_counters(const StepTiming& step) {
  const auto is_sound = [&](const PeCounters& pe) {
    const std::array parts{pe.arithmetic, pe.setup, pe.stalled_on_receive, pe.stalled_on_send,
                           pe.idle};
    const double sum = std::reduce(parts.begin(), parts.end());
    return std::ranges::min(parts) > -1e-6 && std::abs(sum - double(step.cycles)) < 1e-6;
  };
  CHECK(std::ranges::all_of(step.counters->pes, is_sound));
  CHECK(step.counters->links.hops() == step.flit_hops);
}

TEST_CASE("random kernels give the right values, and stream agrees with cycle on each") {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  double worst = 0;
  for (int i = 0; i < 360; ++i) {
    const Kernel kernel{.type = static_cast<Kernel::Type>(i % 6),
                        .grid = {up_to(20), up_to(3) == 1 ? 1 : up_to(12)},
                        .format = std::array{kFloat32, kFloat16, kBFloat16}[up_to(3) - 1],
                        .elements = up_to(90),
                        .count = up_to(12),
                        .m = up_to(40),
                        .n = up_to(60),
                        .k = up_to(60),
                        .algorithm = static_cast<ReduceAlgorithm>(up_to(3) - 1)};
    const Chip chip = load_chip(Setting::parse(up_to(2) == 1 ? "cs2" : "cs3", "test"));
    INFO(fmt::format("case {}: {} on {}x{} of {}", i, kKernelTypeNames[i % 6], kernel.grid.width,
                     kernel.grid.height, chip.name));
    const Program program = compile_kernel(kernel, chip).program;
    TensorValues values = kernel_operands(kernel, program, i);
    const StepTiming cycle = run_by_cycle(program, chip, values, {});
    CHECK(wrong_elements(kernel, program, i, values) == 0);
    check_counters(cycle);
    values.back()[0] += 1000;
    CHECK(wrong_elements(kernel, program, i, values) == 1);

    const StepTiming stream = time_by_stream(program, chip);
    const double error = std::abs(double(stream.cycles) / double(cycle.cycles) - 1);
    worst = std::max(worst, error);
    CHECK(error <= 0.05);
    CHECK(stream.flit_hops == cycle.flit_hops);
  }
  MESSAGE("stream is at worst ", 100 * worst, "% off");
}

TEST_CASE("threads and regions change no value, cycle or counter of a kernel") {
  const Chip chip = cs2_with();
  for (int type = 0; type < std::ssize(kKernelTypeNames); ++type) {
    const Kernel kernel{
        .type = Kernel::Type(type), .grid = {5, 24}, .elements = 20, .m = 48, .n = 48, .k = 30};
    const Program program = compile_kernel(kernel, chip).program;
    TensorValues whole = kernel_operands(kernel, program, 1);
    TensorValues cut = whole;
    const StepTiming alone = run_by_cycle(program, chip, whole, {});
    const StepTiming shared = run_by_cycle(program, chip, cut, {},
                                           {.threads = 2, .band_rows = 1, .least_shared_load = 0});
    CHECK(cut == whole);
    CHECK(shared.cycles == alone.cycles);
    CHECK(*shared.counters == *alone.counters);
  }
}

TEST_CASE("a broadcast's root stalls on sending, and the others on receiving") {
  const Program program = compile_kernel({.grid = {8, 1}, .elements = 100}, cs2_with()).program;
  const StepTiming step = time_by_cycle(program, cs2_with());
  const std::vector<PeCounters>& pes = step.counters->pes;
  const double launch = cs2_with().pe.launch_cycles;
  CHECK(pes[1].stalled_on_send == 0);
  CHECK(pes[1].idle == 6);
  CHECK(pes[7] == PeCounters{.setup = launch, .stalled_on_receive = double(step.cycles) - launch});
  CHECK(pes[0].stalled_on_send >= 100 - launch);
  CHECK(pes[0].stalled_on_receive < 10);
}

// The model of arXiv:2404.15888, for B words, P PEs and a ramp latency R of 2, leaves out only the
// start of the instructions.
TEST_CASE("a broadcast takes B + P + 2R cycles, and a chain B + (2R + 2)(P - 1)") {
  const int launch = cs2_with().pe.launch_cycles;
  for (const int pes : {16, 200}) {
    for (const int words : {1, 500}) {
      CHECK(cycles_of({.grid = {pes, 1}, .elements = words}) == launch + words + pes + 4);
      CHECK(cycles_of(row_reduce(pes, words, ReduceAlgorithm::chain)) ==
            launch + words + 6 * (pes - 1));
    }
  }
}

TEST_CASE("the tree wins for short vectors, the chain for long ones, and two phases in between") {
  using enum ReduceAlgorithm;
  for (const auto& [elements, winner] : {std::pair{1, tree}, {128, two_phase}, {2048, chain}}) {
    CAPTURE(elements);
    const int64_t best = cycles_of(row_reduce(128, elements, winner));
    for (const ReduceAlgorithm other : {chain, two_phase, tree}) {
      if (other != winner) CHECK(best < cycles_of(row_reduce(128, elements, other)));
    }
    CHECK(cycles_of(row_reduce(128, elements, std::nullopt)) == best);
    CHECK(compile_kernel(row_reduce(128, elements, std::nullopt), cs2_with()).algorithm == winner);
  }
}

TEST_CASE("a kernel that overflows SRAM does not fit") {
  CHECK_THROWS_AS(cycles_of(row_reduce(2, 12000, std::nullopt)), DoesNotFit);
}

}  // namespace
}  // namespace wafersim::testing

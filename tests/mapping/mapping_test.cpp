#include <doctest/doctest.h>

#include <sstream>

#include "base/files.h"
#include "mapping/pipeline/placement.h"
#include "mapping/primitives.h"
#include "mapping/search/reduce_choice.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/compiled_case.h"
#include "tests/support/scratch.h"

namespace wafersim::testing {
namespace {

constexpr std::array kExecutions{Execution::pipeline, Execution::weight_streaming};
/// The real store would take far longer over a small model than the wafer does.
constexpr const char* kQuickStore = "{io: {store_layer_seconds: 0, store_bytes_per_second: 1e13}}";

TEST_CASE("the same program takes longer on a chip that is worse in any one way") {
  for (const Execution execution : kExecutions) {
    const Case job{.model = mlp(32, {48, 16}),
                   .arch_overrides = kQuickStore,
                   .batch = 16,
                   .options = {execution, Size{6, 6}}};
    const Program program = job.program();
    const int64_t usual = time_by_cycle(program, job.chip()).cycles;
    for (void (*worsen)(Chip&) :
         {+[](Chip& chip) { chip.fabric.hop_latency = 30; },
          +[](Chip& chip) { chip.fabric.ramp_latency = 20; },
          +[](Chip& chip) { chip.fabric.link_bits = 8; }, +[](Chip& chip) { chip.pe.lanes = 1; },
          +[](Chip& chip) { chip.pe.setup_cycles = 60; },
          +[](Chip& chip) { chip.io.bytes_per_second = 1e8; }}) {
      Chip chip = job.chip();
      worsen(chip);
      CHECK(time_by_cycle(program, chip).cycles > usual * 1.02);
      CHECK(time_by_stream(program, chip).cycles > usual * 1.02);
    }
  }
}

TEST_CASE("the bottleneck is the part that was made slow") {
  const Case job{.model = mlp(32, {48, 16}),
                 .arch_overrides = kQuickStore,
                 .batch = 16,
                 .options = {Execution::weight_streaming, Size{6, 6}}};
  const Program program = job.program();
  using Slowdown = std::pair<std::string_view, void (*)(Chip&)>;
  for (const auto& [bottleneck, slow_down] : std::initializer_list<Slowdown>{
           {"arithmetic", [](Chip& chip) { chip.pe.sram_bytes_per_cycle = 0.1; }},
           {"setup", [](Chip& chip) { chip.pe.setup_cycles = 9000; }},
           {"fabric", [](Chip& chip) { chip.fabric.link_duty = 0.01; }},
           {"io", [](Chip& chip) { chip.io.bytes_per_second = 1e7; }},
           {"weight_store", [](Chip& chip) { chip.io.store_bytes_per_second = 1e7; }},
           {"waiting", [](Chip& chip) { chip.fabric.hop_latency = 1000; }}}) {
    Chip chip = job.chip();
    slow_down(chip);
    CHECK(name_of(time_by_stream(program, chip).bottleneck) == bottleneck);
  }
}

TEST_CASE("on a single PE, a product takes its multiply-adds over the lanes") {
  const Case job{
      .model = "{input: {shape: [64]}, layers: [{type: dense, units: 64, use_bias: false}]}",
      .mode = Mode::predict,
      .batch = 32,
      .options = {Execution::weight_streaming, Size{1, 1}}};
  const PeCycles pe = time_by_cycle(job.program(), job.chip()).busiest_pe;
  CHECK(pe.arithmetic == 32 * 64 * 64 / job.chip().pe.lanes);
  CHECK(pe.setup > 64 * 64 * job.chip().pe.data_task_cycles);
}

TEST_CASE("skipping the turns of long loops changes no time") {
  for (const Execution execution : kExecutions) {
    const Case job{
        .model = mlp(300, {700, 200}), .batch = 200, .options = {execution, Size{40, 40}}};
    INFO(job.describe());
    const Program program = job.program();
    const StepTiming skipped = time_by_stream(program, job.chip());
    const StepTiming whole = time_by_stream(program, job.chip(), {.skip_repeats = false});
    CHECK(skipped.cycles == doctest::Approx(whole.cycles).epsilon(1e-4));
    CHECK(skipped.busiest_pe.arithmetic == doctest::Approx(whole.busiest_pe.arithmetic));
  }
}

TEST_CASE("a model that does not fit says how much SRAM would do") {
  for (const Execution execution : kExecutions) {
    Case job{.model = mlp(200, {300, 10}),
             .arch_overrides = "{pe: {sram_bytes: 4400}}",
             .batch = 32,
             .options = {execution, Size{12, 12}}};
    INFO(job.describe());
    DoesNotFit::Shortage shortage;
    try {
      job.program();
    } catch (const DoesNotFit& miss) {
      shortage = miss.shortage();
    }
    CHECK(shortage.layer.starts_with("dense"));
    CHECK(shortage.available_bytes == 4400);
    REQUIRE(shortage.needed_bytes > 4400);
    job.arch_overrides = fmt::format("{{pe: {{sram_bytes: {}}}}}", shortage.needed_bytes);
    CHECK(memory_use(job.program()).peak_bytes_per_pe <= shortage.needed_bytes);
  }
}

TEST_CASE("a chip with too few colours or threads is told so") {
  Case job{.model = mlp(16, {16, 4}), .arch_overrides = "{fabric: {colours: 1}}"};
  CHECK_THROWS_AS(job.program(), DoesNotFit);
  job.arch_overrides = "{pe: {background_threads: 1}}";
  CHECK_THROWS_AS(job.program(), DoesNotFit);
}

TEST_CASE("a pipeline's bytes hold its weights and its optimizer's state") {
  const Case job{.model = mlp(64, {64}),
                 .precision = "{policy: float32}",
                 .optimizer = "adam",
                 .options = {Execution::pipeline, Size{4, 4}}};
  const MemoryUse use = memory_use(job.program());
  // Every row has a copy of the bias.
  constexpr int64_t kBytes = int64_t{4} * (64 * 64 + 4 * 64);
  CHECK(use.by_kind[static_cast<int>(MemoryKind::weights)] == kBytes);
  CHECK(use.by_kind[static_cast<int>(MemoryKind::optimizer)] == 2 * kBytes);
}

TEST_CASE_FIXTURE(Scratch,
                  "a stored program is reloaded until it is damaged or its inputs change") {
  Case job{.model = mlp(8, {12, 3}), .optimizer = "adam"};
  const auto compiled = [&] {
    return compile_or_reload(job.step_graph().graph, job.chip(), job.options, path() / "program");
  };
  const auto listing = [](const StoredProgram& stored) {
    std::ostringstream text;
    dump(stored.program, text);
    return text.str();
  };
  const StoredProgram first = compiled();
  const StoredProgram second = compiled();
  CHECK((!first.reloaded && second.reloaded));
  CHECK(listing(second) == listing(first));

  SUBCASE("the batch") { job.batch = 9; }
  SUBCASE("the chip") { job.arch_overrides = "{fabric: {hop_latency: 2}}"; }
  SUBCASE("the grid") { job.options.grid = Size{3, 3}; }
  SUBCASE("a constant") { job.optimizer = "{type: adam, beta_1: 0.8}"; }
  SUBCASE("a changed bit") {
    std::string text = read_file(path() / "program", 1 << 24);
    text[text.size() / 2] ^= 1;
    write_file(path() / "program", text);
  }
  CHECK_FALSE(compiled().reloaded);
}

TEST_CASE("stages wind through the bands, each beside the one before") {
  const Floor floor{.bands = 2, .band_height = 3, .widths = {4, 5}};
  const std::vector<Rect> expected{{0, 3, 4, 3}, {4, 3, 5, 3}, {4, 0, 5, 3}, {0, 0, 4, 3}};
  for (int stage = 0; stage < 4; ++stage) CHECK(floor.area_of(stage) == expected[stage]);
}

TEST_CASE("balancing gives the slowest stage the columns that the others can spare") {
  std::vector<int> widths{10, 10};
  balance_widths(widths, 20,
                 [](int column, int width) { return (column == 0 ? 300.0 : 100.0) / width; });
  CHECK(widths == std::vector{15, 5});
}

TEST_CASE("a model's sums take a tree where they are short, and a chain where they are long") {
  const Case job{.model = mlp(4, {4})};
  const Chip chip = job.chip();
  const Groundwork groundwork(lower_to_primitives(job.step_graph().graph), Execution::pipeline,
                              false);
  ReduceChoice choose(groundwork, chip);
  CHECK(choose(128, 1) == ReduceAlgorithm::tree);
  CHECK(choose(64, 64) == ReduceAlgorithm::two_phase);
  CHECK(choose(64, 2000) == ReduceAlgorithm::chain);
}

}  // namespace
}  // namespace wafersim::testing

// What a program takes of a chip, against counts that need no mapper.

#include <doctest/doctest.h>

#include <set>

#include "mapping/resources.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

constexpr int64_t kBatchBytes = int64_t{64} * 1'000'000 * 4;

Case large_relu(int chips) {
  return {.model = "{input: {shape: [1000000]}, layers: [{type: relu}]}",
          .precision = "{policy: float32}",
          .arch = "tpu-v3",
          .mode = Mode::predict,
          .batch = 64,
          .options = {.systems = chips}};
}

TEST_CASE("HBM holds a batch, its results, and the next batch as it arrives") {
  CHECK(memory_use(large_relu(1).program()).total_bytes == 3 * kBatchBytes);
}

TEST_CASE("each of several chips gets its own share of the batch from the host") {
  const Case job = large_relu(4);
  const Chip chip = job.chip();
  const double seconds = double(time_by_stream(job.program(), chip).cycles) / chip.clock_hz;
  CHECK(seconds == doctest::Approx(kBatchBytes / 4.0 / chip.io.bytes_per_second).scale(0));
}

TEST_CASE("chips sum their gradients in float32") {
  const Case job{
      .model = mlp(200, {300}), .arch = "tpu-v3", .batch = 64, .options = {.systems = 4}};
  const Program program = job.program();
  double bytes = 0;
  for (const Routine& routine : program.routines) {
    for (const Exchange& exchange : routine.exchanges) {
      if (exchange.kind == Exchange::Kind::reduce_scatter) bytes += double(exchange.bytes);
    }
  }
  CHECK(bytes == doctest::Approx(4 * (200 * 300 + 300)).epsilon(0.001));
}

TEST_CASE("a chip needs as many colours as the routes have, and no more") {
  const Case job{.model = mlp(16, {16, 4}), .options = {Execution::pipeline, Size{6, 6}}};
  const Program program = job.program();
  std::set<int> colours;
  for (const Routine& routine : program.routines) {
    for (const Route& route : routine.routes) {
      colours.insert(route.colours.begin(), route.colours.end());
    }
  }
  Chip chip = job.chip();
  chip.fabric.colours = static_cast<int>(colours.size());
  CHECK_FALSE(lack_of_fabric_resources(program, chip));
  --chip.fabric.colours;
  CHECK(lack_of_fabric_resources(program, chip));
}

Case long_loops(Execution execution) {
  return {.model = mlp(300, {700, 200}), .batch = 200, .options = {execution, Size{40, 40}}};
}

TEST_CASE("buffers have the slots that let sending overlap with work: more would save little") {
  for (const Execution execution : {Execution::pipeline, Execution::weight_streaming}) {
    const Case job = long_loops(execution);
    const Program given = job.program();
    Program deeper = given;
    for (Buffer& buffer : deeper.code.buffers) buffer.slots += buffer.layout.is_split(Along::turn);
    const auto cycles_of_routines = [&](const Program& program) {
      const StepTiming timing = time_by_stream(program, job.chip());
      double cycles = 0;
      for (const RoutineTiming& routine : timing.routines) cycles += double(routine.cycles);
      return cycles;
    };
    CHECK(cycles_of_routines(given) < 1.02 * cycles_of_routines(deeper));
  }
}

TEST_CASE("turns that are skipped count their set-up") {
  for (const Execution execution : {Execution::pipeline, Execution::weight_streaming}) {
    const Case job = long_loops(execution);
    const Program program = job.program();
    const PeCycles skipped = time_by_stream(program, job.chip()).busiest_pe;
    const PeCycles whole = time_by_stream(program, job.chip(), {.skip_repeats = false}).busiest_pe;
    CHECK(skipped.setup == doctest::Approx(whole.setup));
  }
}

}  // namespace
}  // namespace wafersim::testing

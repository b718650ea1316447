// What follows the mapper, on a program with as many routines as a large language model has.

#include <benchmark/benchmark.h>

#include "sim/checker.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/program_builder.h"

namespace wafersim::testing {
namespace {

/// Each routine takes in a weight and gives back its gradient, and 60 of them are distinct.
Program large_program(int routines) {
  ProgramBuilder build({750, 1});
  Program& program = build.program;
  program.execution = Execution::weight_streaming;
  program.sharing.micro_batches = 256;
  std::vector<int> updates;
  for (int id = 0; id < routines; ++id) {
    const Shape shape{16 + id % 60};
    const TensorId weight = build.tensor({.shape = shape, .kind = MemoryKind::weights});
    const TensorId gradient = build.tensor({.shape = shape});
    build.free_address = 0;
    const int copy = build.sram(weight, {Rect::of(program.grid)});
    program.code.buffers[copy].first_routine = program.code.buffers[copy].last_routine = id;
    build.routine({.repeats = program.grid});
    build.transfer(build.host(weight), copy, {});
    build.transfer(copy, build.host(gradient), {});
    updates.push_back(ProgramBuilder::append(program.dataflow.primitives,
                                             {.inputs = {{gradient}}, .outputs = {{weight}}}));
  }
  build.sweep(/*over_samples=*/false, updates);
  return program;
}

void large_program_timing(benchmark::State& state) {
  const Program program = large_program(static_cast<int>(state.range()));
  const Chip chip = cs2_with();
  for (auto _ : state) benchmark::DoNotOptimize(time_by_stream(program, chip));
}

void large_program_checking(benchmark::State& state) {
  const Program program = large_program(static_cast<int>(state.range()));
  const Chip chip = cs2_with();
  for (auto _ : state) ensure_runnable(program, chip);
}

BENCHMARK(large_program_timing)->Arg(2000)->Arg(20000)->Unit(benchmark::kMillisecond);
BENCHMARK(large_program_checking)->Arg(2000)->Arg(20000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wafersim::testing

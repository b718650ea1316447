// From a graph to a checked program, with the stream engine's timing of every finalist.

#include <benchmark/benchmark.h>

#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

void mapping(benchmark::State& state, const Case& job) {
  const Graph graph = job.step_graph().graph;
  const Chip chip = job.chip();
  int64_t pes = 0;
  for (auto _ : state) pes = compile(graph, chip, job.options).pes_used();
  state.counters["pes"] = static_cast<double>(pes);
}

Case small(Execution execution) {
  return {.model = mlp(784, {500, 300, 10}), .batch = 256, .options = {execution}};
}

BENCHMARK_CAPTURE(mapping, pipeline, small(Execution::pipeline))->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(mapping, weight_streaming, small(Execution::weight_streaming))
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(mapping, whole_wafer,
                  Case{.model = mlp(12288, std::vector(96, 12288)), .batch = 8192})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace wafersim::testing

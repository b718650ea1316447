// From a graph to a checked program, with the stream engine's timing of every finalist.

#include <benchmark/benchmark.h>

#include <string>

#include "session/commands.h"
#include "tests/support/compiled_case.h"
#include "tests/support/scratch.h"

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

/// A shipped transformer, as `wafersim run` maps and times it with nothing stored. The argument is
/// the number of layers.
void map_and_time(benchmark::State& state, const std::string& name) {
  WorkloadDocument document = WorkloadDocument::open(name);
  document.set("model.transformer.layers", Setting::parse(std::to_string(state.range(0)), name));
  Workload workload = read_workload(document);
  for (auto _ : state) {
    const Scratch folder;
    workload.run.model_dir = workload.run.compile_dir = folder.path();
    const Result result = run_workload(workload, {.threads = 1});
    if (result.status != Status::ok) state.SkipWithError(result.findings.back().message.c_str());
    // Of the whole process so far: filter for one benchmark to see its own.
    state.counters["peak_rss_bytes"] = static_cast<double>(result.host.peak_rss_bytes);
  }
}

BENCHMARK_CAPTURE(map_and_time, bert_large, "bert-large")
    ->ArgName("layers")
    ->Arg(24)
    ->Arg(240)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(map_and_time, gpt3_175b, "gpt3-175b")
    ->ArgName("layers")
    ->Arg(96)
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace wafersim::testing

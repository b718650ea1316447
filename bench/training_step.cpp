// A whole step of a workload, as `wafersim run` takes it: gathering the batch, forward,
// backward and update, in the chip's arithmetic. training_step.py times PyTorch beside it.

#include <benchmark/benchmark.h>

#include <optional>
#include <thread>

#include "session/data/training_batches.h"
#include "session/run/workload_data.h"
#include "session/session.h"
#include "tests/support/scratch.h"

namespace wafersim {
namespace {

void training_step(benchmark::State& state, const std::string& name,
                   std::optional<Execution> execution = std::nullopt) {
  const Scratch programs;
  Workload workload = read_workload(WorkloadDocument::open(name));
  workload.run.fidelity = Fidelity::stream;
  workload.run.compile_dir = programs.path();
  if (execution) workload.run.mapping.execution = execution;

  const WorkloadData loaded = WorkloadData::load(workload);
  TrainingBatches batches(loaded.data, workload.data, workload.run.seed);
  Session session(workload, /*threads=*/int(state.range(0)));
  session.train(batches.next());  // The first step also maps the model.

  for (auto _ : state) benchmark::DoNotOptimize(session.train(batches.next()));
  state.SetItemsProcessed(state.iterations() * workload.data.batch_size);
}

void on_one_core_and_on_all(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("cores")->Arg(1)->Unit(benchmark::kMillisecond)->UseRealTime();
  if (const int cores = int(std::thread::hardware_concurrency()); cores > 1) benchmark->Arg(cores);
}

BENCHMARK_CAPTURE(training_step, iris, "iris")->Apply(on_one_core_and_on_all);
BENCHMARK_CAPTURE(training_step, fashion_mnist, "fashion-mnist")->Apply(on_one_core_and_on_all);
BENCHMARK_CAPTURE(training_step, lenet, "lenet")->Apply(on_one_core_and_on_all);

// With streamed weights many running sums are rounded to 16 bits, which costs the host more than
// their products do.
const std::string kSmallGpt = WAFERSIM_SOURCE_DIR "/bench/small_gpt.yaml";
BENCHMARK_CAPTURE(training_step, small_gpt, kSmallGpt)->Apply(on_one_core_and_on_all);
BENCHMARK_CAPTURE(training_step, small_gpt_streamed, kSmallGpt, Execution::weight_streaming)
    ->Apply(on_one_core_and_on_all);

}  // namespace
}  // namespace wafersim

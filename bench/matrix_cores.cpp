// Timing products on cores with matrix units.

#include <benchmark/benchmark.h>

#include <string>

#include "base/chip_file.h"
#include "pe/core/cost.h"
#include "pe/systolic/array.h"
#include "session/commands.h"
#include "tests/support/scratch.h"

namespace wafersim::testing {
namespace {

/// A layer of ResNet-50 on a plain array: all that `host.seconds` counts.
void systolic_layer(benchmark::State& state) {
  const Scratch folder;
  AnyWorkload workload = read_any_workload({Setting::parse(
      "{kernel: {type: gemm, m: 3136, n: 64, k: 576}, run: {arch: systolic, fidelity: stream}}",
      "layer")});
  std::get<KernelWorkload>(workload).run.model_dir = folder.path();
  for (auto _ : state) state.SetIterationTime(run_workload(workload, {.threads = 1}).host.seconds);
}
BENCHMARK(systolic_layer)->UseManualTime()->Unit(benchmark::kMillisecond);

/// The same layer, cycle by cycle.
void systolic_cycles(benchmark::State& state) {
  int64_t cycles = 0;
  for (auto _ : state) cycles += run_array({5, 3136}, {.rows = 128, .cols = 128});
  state.SetItemsProcessed(cycles);
}
BENCHMARK(systolic_cycles)->Unit(benchmark::kMillisecond);

/// What the mapper pays for each tile that it considers.
void product_cost(benchmark::State& state, const std::string& chip) {
  const PeSpec pe = load_chip(Setting::parse(chip, "chip")).pe;
  const Instruction product{
      .opcode = Opcode::contract,
      .space = {512, 256, 384},
      .inputs = {{.format = kFloat16, .axes = {0, 2}}, {.format = kFloat16, .axes = {2, 1}}},
      .outputs = {{.axes = {0, 1}}}};
  for (auto _ : state) benchmark::DoNotOptimize(cost_of({}, product, pe));
}
BENCHMARK_CAPTURE(product_cost, tpu_v4, "tpu-v4");
BENCHMARK_CAPTURE(product_cost, ascend_910, "ascend-910");

}  // namespace
}  // namespace wafersim::testing

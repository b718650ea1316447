// A matrix product on one core, beside OpenBLAS's sgemm. Ours is timed as a step of the values
// engine, so it includes packing the operands and rounding and counting the totals.

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <random>

#include "pe/vector/targets.h"
#include "sim/values/values_engine.h"

namespace wafersim {
namespace {

/// Leaves out the time that other processes take.
template <typename Work>
double thread_seconds(Work work) {
  timespec start, end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  work();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  return static_cast<double>(end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<float> random_values(Format format, int64_t count, std::mt19937& generator) {
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = round_to(format, normal(generator));
  return values;
}

void matrix_kernel(benchmark::State& state, Format format, Format sum_format) {
  const int64_t m = state.range(0), k = state.range(1), n = state.range(2);
  const Dataflow dataflow{.tensors = {{.shape = {m, k}, .format = format},
                                      {.shape = {k, n}, .format = format},
                                      {.shape = {m, n}, .format = format}},
                          .primitives = {{.kind = Primitive::Kind::contract,
                                          .space = {m, k, n},
                                          .inputs = {{0, {0, 1}}, {1, {1, 2}}},
                                          .outputs = {{2, {0, 2}}},
                                          .order = {{.cuts = {{1, state.range(3)}}}},
                                          .sum_format = sum_format}}};
  std::mt19937 generator;
  TensorValues values{random_values(format, m * k, generator),
                      random_values(format, k * n, generator), std::vector<float>(m * n)};
  ValuesEngine engine(dataflow, 1);
  openblas_set_num_threads(1);

  // The two take turns, so that both meet the same machine.
  std::vector<double> ours, theirs;
  for (auto _ : state) {
    ours.push_back(thread_seconds([&] { engine.run_only(std::array{0}, values, {}); }));
    theirs.push_back(thread_seconds([&] {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, values[0].data(), k,
                  values[1].data(), n, 0, values[2].data(), n);
    }));
    state.SetIterationTime(ours.back());
  }
  const double gigaflops = 2e-9 * m * k * n;
  state.counters["gflops"] = gigaflops / median(ours);
  state.counters["sgemm_gflops"] = gigaflops / median(theirs);
  state.counters["of_sgemm"] = median(theirs) / median(ours);
  state.SetLabel(
      fmt::format("{} beside OpenBLAS {}", vector_targets()[0], openblas_get_corename()));
}

void shapes(benchmark::internal::Benchmark* family) {
  family->ArgNames({"m", "k", "n", "block"})->UseManualTime()->Unit(benchmark::kMillisecond);
  for (const int block : {4, 8, 32, 784}) family->Args({256, 784, 500, block});
  for (const int block : {4, 8}) family->Args({1024, 1024, 1024, block});
  for (const int block : {4, 8}) family->Args({512, 8192, 512, block});
}

// Products of float16 are exact and may be fused with their sums. Those of float32 may not.
BENCHMARK_CAPTURE(matrix_kernel, float16, kFloat16, kFloat32)->Apply(shapes);
BENCHMARK_CAPTURE(matrix_kernel, float32, kFloat32, kFloat32)->Apply(shapes);
BENCHMARK_CAPTURE(matrix_kernel, float16_sums, kFloat16, kFloat16)->Apply(shapes);

}  // namespace
}  // namespace wafersim

#include "session/result/figures.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace wafersim {
namespace {

constexpr double kMostStreamError = 0.15;

/// Two for each multiply-add of one step's products.
std::vector<double> flops_by_layer(const Dataflow& dataflow) {
  std::vector<double> counts(dataflow.layers.size());
  for (const Primitive& primitive : dataflow.primitives) {
    if (primitive.kind != Primitive::Kind::contract) continue;
    counts[primitive.layer] +=
        std::accumulate(primitive.space.begin(), primitive.space.end(), 2.0, std::multiplies<>());
  }
  return counts;
}

double utilization(double flops, int64_t pes, const Chip& chip, const StepTiming& timing) {
  const double most_flops = 2 * double(pes) * chip.pe.lanes * double(timing.cycles);
  return most_flops == 0 ? 0 : flops / most_flops;
}

}  // namespace

void describe_workload(const Workload& workload, Result& result) {
  const Model& model = workload.model;
  result.subject = {workload.name, workload.chip.name, workload.run.fidelity};
  result.model = {.mode = workload.run.mode,
                  .policy = std::string(workload.precision.policy.name),
                  .batch_size = workload.data.batch_size,
                  .parameters = model.parameters(),
                  .flops_per_sample = model.flops_per_sample()};
  for (const Layer& layer : model.layers) {
    result.layers.push_back({layer.name, layer.parameters(), layer.flops_per_sample});
  }
  if (workload.run.mode != Mode::predict) result.layers.push_back({std::string(kLossLayer)});
}

void describe_workload(const KernelWorkload& workload, Result& result) {
  result.subject = {workload.name, workload.chip.name, workload.run.fidelity};
  result.kernel = workload.kernel;
}

void describe_workload(const TrafficWorkload& workload, Result& result) {
  result.subject = {workload.name, workload.chip.name, workload.run.fidelity};
  result.traffic = workload.traffic;
}

void describe_mapping(const Program& program, const Chip& chip, Result& result) {
  result.mapping = {.execution = program.execution,
                    .pes_used = program.pes_used(),
                    .pes_available = Size{chip.fabric.width, chip.fabric.height}.area(),
                    .grid = program.grid,
                    .micro_batch = program.micro_batch};
  result.memory = {memory_use(program), chip.pe.sram_bytes};
}

void describe_mapping(const CompiledStep& compiled, const Chip& chip, Result& result) {
  describe_mapping(compiled.program(), chip, result);
  result.mapping->reloaded = compiled.stored.reloaded;
  for (int layer = 0; layer < std::ssize(result.layers); ++layer) {
    result.layers[layer].area = compiled.program().area_of_layer(layer);
  }
  result.files.program = compiled.file;
}

void describe_performance(Engines& engines, const Chip& chip, double flops, int64_t steps,
                          Result& result) {
  const StepTiming& timing = engines.timing();
  const double step_seconds = double(timing.cycles) / chip.clock_hz;
  result.performance = {
      .step = timing,
      .steps = steps,
      .seconds = double(steps) * step_seconds,
      .flops_per_second = flops == 0 ? 0 : flops / step_seconds,
      .utilization = utilization(flops, result.mapping->pes_used, chip, timing),
      .chip_utilization = utilization(flops, result.mapping->pes_available, chip, timing),
      .engines = engines.report()};

  const double error = result.performance->engines.stream_error.value_or(0);
  if (std::abs(error) > kMostStreamError) {
    result.warn("stream-disagrees",
                fmt::format("the stream engine's time for a step is {:+.0f}% from the cycle "
                            "engine's, which is the one given here",
                            100 * error),
                "time this workload and its like with --fidelity cycle");
  }
}

void describe_performance(CompiledStep& compiled, const Chip& chip, int64_t steps, Result& result) {
  const std::vector<double> flops = flops_by_layer(compiled.program().dataflow);
  describe_performance(compiled.engines, chip, std::accumulate(flops.begin(), flops.end(), 0.0),
                       steps, result);
  const StepTiming& timing = result.performance->step;
  result.performance->samples_per_second =
      double(result.model->batch_size) / (double(timing.cycles) / chip.clock_hz);
  for (size_t i = 0; i < flops.size(); ++i) {
    Result::Layer& layer = result.layers[i];
    layer.utilization = utilization(flops[i], layer.area.area(), chip, timing);
  }
}

void describe_numerics(Session& session, Result::Numerics numerics, Result& result) {
  const History& history = session.history();
  numerics.weights_sha256 = weights_sha256(session.variables());
  for (size_t layer = 0; layer < result.layers.size(); ++layer) {
    result.layers[layer].counts = history.counts[layer];
    numerics.counts += history.counts[layer];
  }
  if (session.workload().run.mode == Mode::train) {
    numerics.skipped_steps = history.skipped_steps;
    numerics.loss_scale = session.loss_scaler().scale();
  }
  result.numerics = std::move(numerics);
}

}  // namespace wafersim

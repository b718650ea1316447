#include "session/result/figures.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace wafersim {
namespace {

constexpr double kMostStreamError = 0.15;

/// Those of one step, for each layer.
std::vector<double> multiply_adds(const Dataflow& dataflow) {
  std::vector<double> counts(dataflow.layers.size());
  for (const Primitive& primitive : dataflow.primitives) {
    if (primitive.kind != Primitive::Kind::contract) continue;
    counts[primitive.layer] +=
        std::accumulate(primitive.space.begin(), primitive.space.end(), 1.0, std::multiplies<>());
  }
  return counts;
}

}  // namespace

void describe_workload(const Workload& workload, Result& result) {
  const Model& model = workload.model;
  result.subject = {.workload = workload.name,
                    .arch = workload.chip.name,
                    .mode = workload.run.mode,
                    .fidelity = workload.run.fidelity,
                    .policy = std::string(workload.precision.policy.name),
                    .batch_size = workload.data.batch_size,
                    .parameters = model.parameters(),
                    .flops_per_sample = model.flops_per_sample()};
  for (const Layer& layer : model.layers) {
    result.layers.push_back({layer.name, layer.parameters(), layer.flops_per_sample});
  }
  if (workload.run.mode != Mode::predict) result.layers.push_back({std::string(kLossLayer)});
}

void describe_mapping(const CompiledStep& compiled, const Chip& chip, Result& result) {
  const Program& program = compiled.program();
  result.mapping = {.execution = program.execution,
                    .pes_used = program.pes_used(),
                    .pes_available = Size{chip.fabric.width, chip.fabric.height}.area(),
                    .grid = program.grid,
                    .micro_batch = program.micro_batch,
                    .reloaded = compiled.stored.reloaded};
  result.memory = {memory_use(program), chip.pe.sram_bytes};
  for (int layer = 0; layer < std::ssize(result.layers); ++layer) {
    result.layers[layer].area = program.area_of_layer(layer);
  }
  result.files.program = compiled.file;
}

void describe_performance(CompiledStep& compiled, const Chip& chip, int64_t steps, Result& result) {
  const StepTiming& timing = compiled.engines.timing();
  const auto utilization = [&](double done, int64_t pes) {
    return pes == 0 ? 0 : done / (double(pes) * chip.pe.lanes * double(timing.cycles));
  };
  const std::vector<double> by_layer = multiply_adds(compiled.program().dataflow);
  for (size_t layer = 0; layer < by_layer.size(); ++layer) {
    result.layers[layer].utilization =
        utilization(by_layer[layer], result.layers[layer].area.area());
  }

  const double done = std::accumulate(by_layer.begin(), by_layer.end(), 0.0);
  const double step_seconds = double(timing.cycles) / chip.clock_hz;
  result.performance = {.step = timing,
                        .steps = steps,
                        .seconds = double(steps) * step_seconds,
                        .samples_per_second = double(result.subject->batch_size) / step_seconds,
                        .flops_per_second = 2 * done / step_seconds,
                        .utilization = utilization(done, result.mapping->pes_used),
                        .chip_utilization = utilization(done, result.mapping->pes_available),
                        .engines = compiled.engines.report()};

  const double error = result.performance->engines.stream_error.value_or(0);
  if (std::abs(error) > kMostStreamError) {
    result.warn("stream-disagrees",
                fmt::format("the stream engine's time for a step is {:+.0f}% from the cycle "
                            "engine's, which is the one given here",
                            100 * error),
                "time this workload and its like with --fidelity cycle");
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

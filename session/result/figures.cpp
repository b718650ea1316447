#include "session/result/figures.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/area.h"
#include "pe/core/cost.h"
#include "session/energy/describe.h"
#include "session/result/products.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

constexpr double kMostStreamError = 0.15;

/// What so many PEs on each wafer could do in a cycle, in 16 bits.
double peak_flops(int64_t pes, const Result& result, const Chip& chip) {
  return 2 * double(pes) * result.mapping->sharing.systems *
         products_per_cycle(kFloat16, kFloat16, kFloat16, chip.pe);
}

double share_of(double part, double whole) { return whole == 0 ? 0 : part / whole; }

std::vector<Result::Stage> stages_of(const Program& program) {
  std::vector<std::set<int>> layers(program.zones.size());
  for (const Routine& routine : program.routines) {
    if (routine.zones.size() == 1) layers[routine.zones[0]].insert(routine.layer);
  }
  std::vector<Result::Stage> stages;
  for (size_t i = 0; i < layers.size(); ++i) {
    stages.push_back({program.zones[i].area, {layers[i].begin(), layers[i].end()}});
  }
  return stages;
}

}  // namespace

void describe_workload(const Workload& workload, Result& result) {
  const Model& model = workload.model;
  result.subject = {workload.name, workload.chip.name, workload.run.fidelity};
  result.area = area_of(workload.chip);
  result.provenance = workload.document.provenance;
  result.model = {.mode = workload.run.mode,
                  .policy = std::string(workload.precision.policy.name),
                  .batch_size = workload.data.batch_size,
                  .parameters = model.parameters(),
                  .flops_per_sample = model.flops_per_sample(),
                  .weight_sparsity = model.weight_sparsity};
  if (workload.document.find("model.transformer") && model.inputs.front().id_count) {
    result.model->tokens_per_sample = element_count(model.inputs.front().shape);
  }
  for (const Layer& layer : model.layers) {
    result.layers.push_back({layer.name, layer.parameters(), layer.flops_per_sample});
    if (const auto capacity = layer.expert_capacity) {
      auto& least = result.model->expert_capacity;
      least = std::min(*capacity, least.value_or(*capacity));
    }
  }
  if (workload.run.mode != Mode::predict) result.layers.push_back({std::string(kLossLayer)});
}

void describe_workload(const KernelWorkload& workload, Result& result) {
  result.subject = {workload.name, workload.chip.name, workload.run.fidelity};
  result.area = area_of(workload.chip);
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
                    .sharing = program.sharing,
                    .recomputes = program.recomputes,
                    .spills = program.spills,
                    .reason = program.reason};
  result.memory = {memory_use(program), chip.pe.sram_bytes, program.has_hbm() ? chip.hbm.bytes : 0};
}

void describe_mapping(const CompiledStep& compiled, const Chip& chip, Result& result) {
  describe_mapping(compiled.program(), chip, result);
  result.mapping->reloaded = compiled.stored.reloaded;
  const std::vector<Rect> areas = compiled.program().areas_of_layers();
  for (size_t i = 0; i < result.layers.size(); ++i) result.layers[i].area = areas[i];
  if (result.mapping->execution == Execution::pipeline)
    result.stages = stages_of(compiled.program());
  if (const auto& failure = compiled.stored.failure_to_store)
    return note_not_stored(*failure, result);
  result.files.program = compiled.file;
}

void describe_performance(Engines& engines, const Chip& chip, double flops, int64_t steps,
                          Result& result) {
  const StepTiming& timing = engines.timing();
  const double flops_per_cycle = share_of(flops, double(timing.cycles));
  const double chip_peak = peak_flops(result.mapping->pes_available, result, chip);
  result.performance = {
      .step = timing,
      .steps = steps,
      .seconds = timing.cycles_of(steps) / chip.clock_hz,
      .flops_per_second = flops_per_cycle * chip.clock_hz,
      .peak_flops_per_second = chip_peak * chip.clock_hz,
      .utilization = share_of(flops_per_cycle, peak_flops(result.mapping->pes_used, result, chip)),
      .chip_utilization = flops_per_cycle / chip_peak,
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
  const Products products = count_products(compiled.program(), chip.pe);
  describe_performance(compiled.engines, chip, products.flops, steps, result);
  describe_energy(compiled.program(), chip, result);
  const Result::Mapping& mapping = *result.mapping;
  Result::Performance& figures = *result.performance;
  const auto step_cycles = double(figures.step.cycles);
  figures.samples_per_second = double(result.model->batch_size) * chip.clock_hz / step_cycles;
  figures.dense_flops_per_second = products.dense_flops / step_cycles * chip.clock_hz;
  figures.lane_bound_cycles =
      products.pe_cycles / double(mapping.pes_available * mapping.sharing.systems);
  for (size_t i = 0; i < result.layers.size(); ++i) {
    Result::Layer& layer = result.layers[i];
    // A stage is a layer's all through the step, and a streamed layer has the wafer only in its
    // turn.
    const double cycles = mapping.execution == Execution::pipeline
                              ? step_cycles
                              : figures.step.layers[i].bound.total();
    const double peak = peak_flops(layer.area.area() * mapping.sharing.panels, result, chip);
    layer.utilization = share_of(products.flops_by_layer[i], peak * cycles);
  }
}

void describe_numerics(Session& session, Result::Numerics numerics, Result& result) {
  const History& history = session.history();
  numerics.weights_sha256 = weights_sha256(session.variables());
  for (size_t layer = 0; layer < result.layers.size(); ++layer) {
    result.layers[layer].counts = history.counts[layer];
    numerics.counts += total_of(history.counts[layer]);
  }
  if (session.workload().run.mode == Mode::train) {
    numerics.skipped_steps = history.skipped_steps;
    numerics.loss_scale = session.loss_scaler().scale();
  }
  result.numerics = std::move(numerics);
}

}  // namespace wafersim

#include "session/compiled_step.h"

#include <fmt/core.h>

namespace wafersim {
namespace {

/// A run without a `compile_dir`, such as a study's, stores no program.
std::filesystem::path program_file_of(const RunSettings& run, Mode mode) {
  if (run.compile_dir.empty()) return {};
  return run.compile_dir / fmt::format("program-{}.bin", kModeNames[size_t(mode)]);
}

}  // namespace

CompiledStep::CompiledStep(const Workload& workload, Mode mode, int threads)
    : step(build_step_graph(workload, mode)),
      file(program_file_of(workload.run, mode)),
      stored(map_step(step, workload, file)),
      engines(stored.program, workload.chip, workload.run.fidelity, threads, stored.stream_timing) {
  if (workload.run.vcd) engines.keep_first_inputs();
}

StepGraph build_step_graph(const Workload& workload, Mode mode) {
  return build_step_graph(workload.model, workload.precision, workload.optimizer, mode,
                          workload.data.batch_size);
}

StoredProgram map_step(const StepGraph& step, const Workload& workload,
                       const std::filesystem::path& file) {
  MappingOptions options = workload.run.mapping;
  try {
    return compile_or_reload(step.graph, workload.chip, options, file);
  } catch (const DoesNotFit& misfit) {
    options.systems = misfit.shortage().enough_systems;
    if (!workload.run.fewest_systems || options.systems == 0) throw;
  }
  return compile_or_reload(step.graph, workload.chip, options, file);
}

}  // namespace wafersim

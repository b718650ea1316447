#include "session/compiled_step.h"

#include <fmt/core.h>

namespace wafersim {

CompiledStep::CompiledStep(const Workload& workload, Mode mode, int threads)
    : step(build_step_graph(workload, mode)),
      file(workload.run.compile_dir / fmt::format("program-{}.bin", kModeNames[size_t(mode)])),
      stored(compile_or_reload(step.graph, workload.chip, workload.run.mapping, file)),
      engines(stored.program, workload.chip, workload.run.fidelity, threads, stored.stream_timing) {
  if (workload.run.vcd) engines.keep_first_inputs();
}

StepGraph build_step_graph(const Workload& workload, Mode mode) {
  return build_step_graph(workload.model, workload.precision, workload.optimizer, mode,
                          workload.data.batch_size);
}

}  // namespace wafersim

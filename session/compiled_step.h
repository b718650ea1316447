#pragma once

#include "graph/step/step_graph.h"
#include "mapping/compile.h"
#include "session/engines.h"
#include "session/workload/workload.h"

namespace wafersim {

/// One step of a workload in one mode, mapped to its chip. It holds no values.
struct CompiledStep {
  /// Reloads the program from the workload's `compile_dir`, or stores it there. The workload must
  /// outlive this. Throws DoesNotFit.
  CompiledStep(const Workload& workload, Mode mode, int threads);

  const Program& program() const { return stored.program; }

  const StepGraph step;
  const std::filesystem::path file;
  const StoredProgram stored;
  Engines engines;
};

StepGraph build_step_graph(const Workload& workload, Mode mode);

/// Maps a step as the workload's `run` says, by way of `file` unless that is empty.
StoredProgram map_step(const StepGraph& step, const Workload& workload,
                       const std::filesystem::path& file = {});

}  // namespace wafersim

#pragma once

#include "base/chip.h"
#include "session/result/result.h"
#include "session/workload/workload.h"
#include "sim/program.h"

namespace wafersim {

/// If the run asks for a trace, writes the timeline of its first steps in the Trace Event Format,
/// which Perfetto reads, and names the file in the result. That must have its `performance`.
void save_trace(const RunSettings& run, const Program& program, const Chip& chip, Result& result);

}  // namespace wafersim

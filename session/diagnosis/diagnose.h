#pragma once

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/workload/workload.h"

// Like the calls of commands.h, this does not throw.

namespace wafersim {

/// Runs a workload beside a float32 shadow, names the first numerical fault, and looks for a cure.
/// The status and the figures are those of the run as given. The result is stored in `model_dir`,
/// or in its subfolder `diagnosis` if a run has left its files there.
Result diagnose_workload(const AnyWorkload& any, const RunOptions& options);

}  // namespace wafersim

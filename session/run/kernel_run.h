#pragma once

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/storage/model_dir.h"
#include "session/workload/workload.h"

namespace wafersim {

/// Compiles the kernel, and describes its mapping. Throws DoesNotFit.
Program map_kernel(const KernelWorkload& workload, Result& result);

/// Maps and times the kernel. Where the cycle engine runs, it stores the counters, and checks the
/// values unless the run is for timing only.
void run_kernel(const KernelWorkload& workload, const RunOptions& options, const ModelDir& folder,
                Result& result);

}  // namespace wafersim

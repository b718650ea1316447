#pragma once

#include "session/result/result.h"
#include "session/workload/workload.h"

namespace wafersim {

/// Compiles the kernel, and describes its mapping. Throws DoesNotFit.
Program map_kernel(const KernelWorkload& workload, Result& result);

/// Maps and times the kernel. Where the cycle engine runs, it checks the values too, unless the run
/// is for timing only.
void run_kernel(const KernelWorkload& workload, Result& result);

}  // namespace wafersim

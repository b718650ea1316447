#pragma once

#include "session/result/result.h"
#include "session/workload/workload.h"

namespace wafersim {

/// Holds a run against its chip's validated ranges. The result must have its mapping.
Standing standing_of(const Workload& workload, const Result& result);
Standing standing_of(const KernelWorkload& workload, const Result& result);

}  // namespace wafersim

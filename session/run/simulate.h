#pragma once

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/storage/model_dir.h"
#include "session/workload/workload.h"

namespace wafersim {

/// Maps a workload and runs its steps. It fills in `result` as it goes, so that what it reached is
/// there even if it throws.
void simulate(const Workload& workload, const RunOptions& options, const ModelDir& folder,
              Result& result);

}  // namespace wafersim

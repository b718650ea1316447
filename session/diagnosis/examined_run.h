#pragma once

#include <filesystem>

#include "session/diagnosis/examiner.h"
#include "session/result/result.h"
#include "session/run/run_options.h"

namespace wafersim {

/// Runs a workload under an examiner, with `scratch` for its folder, so that its own stays as it
/// is. The result has its diagnosis, without cures, if any step was taken.
Result run_examined(Workload workload, RunOptions options, Examiner& examiner,
                    const std::filesystem::path& scratch);

}  // namespace wafersim

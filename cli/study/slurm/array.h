#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "cli/study/sweep_options.h"
#include "cli/study/workers.h"

namespace wafersim {

/// Has a Slurm job array put these points into the folder's store, and waits for it. If the folder
/// has a job already, it first waits for that. What killed tasks leave undone is submitted again,
/// unless somebody cancelled them or the job did nothing. An interruption leaves the job running.
void run_on_slurm(const StudySource& source, const NamedPoints& points,
                  const std::filesystem::path& folder, const SweepOptions& options,
                  const std::function<void(int64_t points_left)>& on_progress);

}  // namespace wafersim

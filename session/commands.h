#pragma once

#include <functional>
#include <ostream>

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/storage/model_dir.h"
#include "session/workload/workload.h"

// What the commands do, for the command line and for any other caller. None of them throws: each
// failure becomes the result's status and a finding.

namespace wafersim {

/// The conversion rules alone.
Result check_workload(const AnyWorkload& workload);

/// Checks and maps, and prints the program to `listing` if that is not null.
Result compile_workload(const AnyWorkload& workload, std::ostream* listing);

/// Checks, maps and simulates, and stores what it found in the workload's `model_dir`.
Result run_workload(const AnyWorkload& workload, const RunOptions& options);

/// Stores the result of a run that has ended, in the folder that it has claimed.
void conclude(Result& result, const ModelDir& folder, const RunOptions& options);

/// Does some work on a result, records any exception in it, and adds what the work cost the host.
void attempt(Result& result, const std::function<void()>& work);

}  // namespace wafersim

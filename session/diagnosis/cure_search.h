#pragma once

#include <vector>

#include "session/diagnosis/examiner.h"
#include "session/run/run_options.h"

namespace wafersim {

/// Runs the workload again with one set of changes after another, the cheapest first, until a whole
/// run has no harmful fault. A change that only moves the fault is kept, and more are added to it.
/// `examiner` has followed the run as given. Returns every trial.
std::vector<Cure> search_for_cure(const Workload& workload, const Fault& fault,
                                  const Examiner& examiner, const RunOptions& options);

}  // namespace wafersim

#pragma once

#include <string>

#include "mapping/does_not_fit.h"
#include "session/workload/workload.h"

namespace wafersim {

/// What to do about a workload that does not fit. It compiles changed workloads, the least change
/// first, and names the first that fits by its `--set` flags. It stores nothing.
std::string advice_for(const Workload& workload, const DoesNotFit::Shortage& shortage);

}  // namespace wafersim

#pragma once

#include <vector>

#include "session/diagnosis/diagnosis.h"
#include "session/diagnosis/step_record.h"

namespace wafersim {

/// Takes one step in each format that the chip has, and in the workload's own precision, all from
/// the same batch and weights. Nothing is mapped, so each sum is a single block.
std::vector<FormatTrial> try_formats(const Workload& workload, const StepRecord& record,
                                     int threads);

}  // namespace wafersim

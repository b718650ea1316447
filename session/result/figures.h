#pragma once

#include "session/result/result.h"
#include "session/session.h"

// Each of these fills in the parts of a result that one stage of a run makes known. They are to be
// called in this order.

namespace wafersim {

void describe_workload(const Workload& workload, Result& result);

void describe_mapping(const CompiledStep& compiled, const Chip& chip, Result& result);

/// Throws Deadlock.
void describe_performance(CompiledStep& compiled, const Chip& chip, int64_t steps, Result& result);

/// `numerics` brings the losses and accuracies, which only the loop over the data knows.
void describe_numerics(Session& session, Result::Numerics numerics, Result& result);

}  // namespace wafersim

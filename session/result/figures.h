#pragma once

#include "session/result/result.h"
#include "session/session.h"

// Each of these fills in the parts of a result that one stage of a run makes known. They are to be
// called in this order.

namespace wafersim {

void describe_workload(const Workload& workload, Result& result);
void describe_workload(const KernelWorkload& workload, Result& result);
void describe_workload(const TrafficWorkload& workload, Result& result);

void describe_mapping(const Program& program, const Chip& chip, Result& result);
/// The same, and what a model adds to it.
void describe_mapping(const CompiledStep& compiled, const Chip& chip, Result& result);

/// `flops` are those of one step. Throws Deadlock.
void describe_performance(Engines& engines, const Chip& chip, double flops, int64_t steps,
                          Result& result);
/// The same, and what a model adds to it.
void describe_performance(CompiledStep& compiled, const Chip& chip, int64_t steps, Result& result);

/// `numerics` brings the losses and accuracies, which only the loop over the data knows.
void describe_numerics(Session& session, Result::Numerics numerics, Result& result);

}  // namespace wafersim

#pragma once

#include "base/chip.h"
#include "session/result/result.h"
#include "sim/program.h"

namespace wafersim {

/// The result must have its `performance`.
void describe_energy(const Program& program, const Chip& chip, Result& result);

/// The result must have its `delivery`. Only the routers of the traffic's grid count.
void describe_energy(const TrafficWorkload& workload, Result& result);

}  // namespace wafersim

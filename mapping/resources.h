#pragma once

#include <optional>

#include "base/chip.h"
#include "mapping/does_not_fit.h"
#include "sim/program.h"

namespace wafersim {

/// Colours a program's routes, and says if the chip lacks the colours, queues or threads for it.
std::optional<DoesNotFit> claim_fabric_resources(Program& program, const Chip& chip);

}  // namespace wafersim

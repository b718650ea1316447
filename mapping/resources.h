#pragma once

#include <optional>

#include "base/chip.h"
#include "mapping/does_not_fit.h"
#include "sim/program.h"

namespace wafersim {

/// Says what the chip lacks, if its colours, queues or background threads are too few.
std::optional<DoesNotFit> lack_of_fabric_resources(const Program& program, const Chip& chip);

}  // namespace wafersim

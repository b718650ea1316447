#pragma once

#include "base/setting.h"
#include "fabric/packet/traffic.h"

namespace wafersim {

/// A workload's `traffic`.
Traffic read_traffic(const Setting& setting, const Chip& chip, uint64_t seed);

}  // namespace wafersim

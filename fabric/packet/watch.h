#pragma once

#include <functional>

#include "fabric/clock.h"
#include "fabric/packet/traffic.h"
#include "fabric/snapshot.h"

namespace wafersim {

using TrafficWatcher = std::function<bool(Cycle, const Snapshot&)>;

/// Simulates the traffic, and shows some routers after each cycle in which anything may have
/// happened, for as long as `look` answers true. A flit's data is its tail bit, above the cycle in
/// which its packet was created.
void watch_traffic(const Traffic& traffic, const Chip& chip, Rect routers,
                   const TrafficWatcher& look);

}  // namespace wafersim

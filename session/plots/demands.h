#pragma once

#include <vector>

#include "base/chip.h"
#include "fabric/link_counters.h"
#include "session/plots/heat_map.h"
#include "sim/counters.h"
#include "sim/program.h"

// Where a step's work falls. All maps are of the first panel, and those of links have one more row
// for the host's ports.

namespace wafersim {

/// What a layer's routines move in a step, on all systems.
struct MovedBytes {
  double off_chip = 0;  ///< To and from HBM, or the busier way of the host's link in each launch.
  double into_pes = 0;  ///< Down the ramps.
};

/// What a program fixes, added up without running it.
struct Demands {
  HeatMap arithmetic;  ///< The cycles in which each PE's datapath works.
  HeatMap memory;      ///< The highest address that each PE uses.
  HeatMap links;       ///< The cycles in which each router's busiest output carries something.
  std::vector<MovedBytes> layers;
};

Demands demands_of(const Program& program, const Chip& chip);

// What the cycle engine measured, in cycles.

/// Of each router's busiest output.
HeatMap busy_links(const LinkCounters& links);
/// Of the output of each router that waited longest for room.
HeatMap stalled_links(const LinkCounters& links);
HeatMap stalled_pes(const StepCounters& counters);

}  // namespace wafersim

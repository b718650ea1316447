#pragma once

#include <cstdint>
#include <vector>

#include "base/geometry.h"
#include "fabric/link_counters.h"

namespace wafersim {

/// How one PE spent a step. The five sum to the step's cycles.
struct PeCounters {
  double arithmetic = 0;
  double setup = 0;
  double stalled_on_receive = 0;  ///< It had code left, and its streams waited for data.
  double stalled_on_send = 0;     ///< One of them had data, and waited for the ramp or for room.
  double idle = 0;

  bool operator==(const PeCounters&) const = default;
};

/// What the cycle engine counts at every PE and link of the first replica in a step.
struct StepCounters {
  Size grid;
  std::vector<PeCounters> pes;  ///< Row by row.
  LinkCounters links;           ///< With one more row, for the host's ports.

  static StepCounters zero(Size grid, double cycles_per_flit);

  bool operator==(const StepCounters&) const = default;
  /// Counts so many launches of a cell whose grid starts at `corner`.
  void add(const StepCounters& part, Point corner, int64_t launches);
  void count_rest_as_idle(double cycles);
};

}  // namespace wafersim

#pragma once

#include <functional>

#include "base/chip.h"
#include "fabric/parallelism.h"
#include "pe/core/datapath.h"
#include "sim/cell.h"
#include "sim/counters.h"
#include "sim/timing.h"

namespace wafersim {

/// For each tile of a cell, where its values are. If it is empty, none are computed.
using WorkplaceOf = std::function<Workplace(Point)>;

struct CellRecord {
  RoutineTiming timing;
  StepCounters counters;  ///< On the cell's grid. Idle cycles are left out.
};

/// Runs a cell cycle by cycle. Throws Deadlock.
CellRecord time_cell(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
                     Parallelism parallelism);
/// The same for the sake of its values alone.
void compute_cell(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
                  Parallelism parallelism);

}  // namespace wafersim

#pragma once

#include <vector>

#include "base/chip.h"
#include "mapping/code/assembler.h"
#include "mapping/tiled/tile_plan.h"

namespace wafersim::tiled {

/// Writes a plan's routine, which is the program's `number`th, for one core and its port. Its
/// buffers get their addresses. `outline` has no code yet; `owner` is the schedule's.
void write_routine(const TilePlan& plan, int number, Routine outline,
                   const std::vector<TensorId>& owner, const Chip& chip, Assembler& assembler);

/// The order in which that routine joins the terms of a member's sums.
std::vector<SumLevel> sum_order(const TilePlan& plan, int member);

}  // namespace wafersim::tiled

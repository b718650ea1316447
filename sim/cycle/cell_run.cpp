#include "sim/cycle/cell_run.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "fabric/core.h"
#include "sim/cycle/fabric_run.h"
#include "sim/local_routine.h"
#include "sim/routine_account.h"

namespace wafersim {
namespace {

PeCounters counters_of(const Core& core, double cycles) {
  const auto [arithmetic, setup] = core.spent();
  const double stalled = std::max(std::min(core.active_until(), cycles) - arithmetic - setup, 0.0);
  const double on_send = std::min(core.stalled_on_send(), stalled);
  return {arithmetic, setup, stalled - on_send, on_send};
}

/// Of a run that has ended.
CellRecord record_of(FabricRun& run, const Cell& cell, const RoutineAccount& account) {
  const std::vector<Core>& cores = run.cores();
  const Core& busiest = *run.core_at(account.busiest_tile());
  const RoutineTiming timing = account.explain({
      .cycles = std::ranges::max_element(cores, {}, &Core::active_until)->active_until(),
      .flit_hops = run.mesh().hops(),
      .busiest_spent = busiest.spent(),
      .busiest_active_until = busiest.active_until(),
  });
  std::vector<PeCounters> pes(cell.grid.area());
  for (const Core& core : cores) {
    if (cell.is_host_port(core.tile())) continue;
    pes[cell.grid.number_of(core.tile())] = counters_of(core, static_cast<double>(timing.cycles));
  }
  return {timing, {cell.grid, std::move(pes), run.mesh().take_link_counters()}};
}

/// Without routes, each tile can run to its end alone.
void compute_locally(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of) {
  for (const TileClass& tiles : cell.classes) {
    tiles.area.for_each_tile([&](Point tile) {
      const Workplace workplace = workplace_of(tile);
      Sequencer sequencer(cell.code(), tiles.loops, cell.spec_of(tiles, chip), tile);
      while (const std::optional<Job> job = sequencer.issue()) {
        Datapath(cell.code(), *job, workplace).finish();
      }
    });
  }
}

StepCounters count_locally(const Cell& cell, const Chip& chip) {
  StepCounters counters{cell.grid, std::vector<PeCounters>(cell.grid.area())};
  for (const TileClass& tiles : cell.classes) {
    if (cell.is_host_port(tiles.area.first())) continue;
    const Spent spent =
        run_alone(cell.code(), tiles.loops, chip.pe, /*skip_repeats=*/false, UnitTiming::stepped);
    tiles.area.for_each_tile([&](Point tile) {
      counters.pes[cell.grid.number_of(tile)] = {spent.arithmetic, spent.setup};
    });
  }
  return counters;
}

}  // namespace

CellRecord time_cell(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
                     Parallelism parallelism) {
  if (!cell.routes.empty()) {
    FabricRun run(cell, chip, workplace_of, parallelism);
    run.run();
    return record_of(run, cell, RoutineAccount(cell, chip));
  }
  if (workplace_of) compute_locally(cell, chip, workplace_of);
  return {time_local_routine(cell, chip, /*skip_repeats=*/false), count_locally(cell, chip)};
}

void compute_cell(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
                  Parallelism parallelism) {
  if (cell.routes.empty()) return compute_locally(cell, chip, workplace_of);
  FabricRun(cell, chip, workplace_of, parallelism).run();
}

}  // namespace wafersim

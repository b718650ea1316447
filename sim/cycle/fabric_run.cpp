#include "sim/cycle/fabric_run.h"

#include <algorithm>
#include <utility>

#include "sim/deadlock.h"

namespace wafersim {

FabricRun::FabricRun(const Cell& cell, const Chip& chip, const WorkplaceOf& workplace_of,
                     Parallelism parallelism)
    : cell_(cell), mesh_(cell.grid, cell.routes, cell.rates(chip), clock_, parallelism) {
  // The mesh points to them, so they must never move.
  cores_.reserve(cell.grid.area() + cell.grid.width);
  for (const TileClass& tiles : cell.classes) {
    tiles.area.for_each_tile([&](Point tile) {
      mesh_.attach(tile,
                   cores_.emplace_back(cell.code(), tiles.loops, cell.spec_of(tiles, chip), tile,
                                       mesh_, workplace_of ? workplace_of(tile) : Workplace{}));
    });
  }
}

void FabricRun::run() {
  clock_.run();
  if (std::ranges::all_of(cores_, &Core::finished)) return;
  std::vector<Wait> waits;
  for (const Core& core : cores_) core.add_waits(cell_.routes, waits);
  throw explain_deadlock(cell_, waits);
}

void FabricRun::watch(Mesh::Watcher watcher) {
  mesh_.watch(std::move(watcher));
  clock_.run();
}

const Core* FabricRun::core_at(Point tile) const {
  const auto found = std::ranges::find(cores_, tile, &Core::tile);
  return found == cores_.end() ? nullptr : &*found;
}

}  // namespace wafersim

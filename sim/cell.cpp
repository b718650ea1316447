#include "sim/cell.h"

#include <algorithm>

#include "pe/core/cost.h"

namespace wafersim {

Cell::Cell(const Program& source, const Routine& first_of)
    : program(source), routine(first_of), classes(first_of.classes), routes(first_of.routes) {
  const Rect bounds = routine.bounds();
  origin = bounds.first();
  grid = {bounds.width, std::min(bounds.height, program.grid.height - bounds.y)};
  for (TileClass& tiles : classes) tiles.area = tiles.area.shifted(Point{} - origin);
  for (Route& route : routes) route.sources = route.sources.shifted(Point{} - origin);

  if (program.has_host_ports(routine))
    link_sharers = routine.repeats.width * program.sharing.panels;
}

const TileClass* Cell::class_of(Point tile) const {
  const TileClass* tiles = routine.class_of(tile + origin);
  return tiles == nullptr ? nullptr : &classes[tiles - routine.classes.data()];
}

const PeSpec& Cell::spec_of(const TileClass& tiles, const Chip& chip) const {
  return is_host_port(tiles.area.first()) ? host_port_spec() : chip.pe;
}

FabricRates Cell::rates(const Chip& chip) const {
  FabricRates rates(chip);
  if (program.has_hbm()) rates.lead_to_hbm(routine.hbm_share);
  rates.host_cycles *= link_sharers;
  return rates;
}

}  // namespace wafersim

#include "sim/program.h"

#include <algorithm>
#include <array>

namespace wafersim {

std::string_view name_of(Execution execution) {
  constexpr std::array<std::string_view, 3> kNames{"pipeline", "weight_streaming", "tiled"};
  return kNames[static_cast<int>(execution)];
}

std::string_view name_of(Sharding sharding) {
  constexpr std::array<std::string_view, 4> kNames{"none", "optimizer", "gradients", "weights"};
  return kNames[static_cast<int>(sharding)];
}

const TileClass* Routine::class_of(Point tile) const {
  for (const TileClass& tiles : classes) {
    if (tiles.area.contains(tile)) return &tiles;
  }
  return nullptr;
}

Rect Routine::bounds() const {
  Rect all;
  for (const TileClass& tiles : classes) all = all.hull(tiles.area);
  for (const Route& route : routes) {
    for (const Rect& part : route.footprint()) all = all.hull(part);
  }
  return all;
}

bool Program::has_host_ports(const Routine& routine) const {
  return std::ranges::any_of(routine.classes,
                             [&](const TileClass& tiles) { return is_host_port(tiles); });
}

int64_t Program::pes_used() const {
  int64_t count = 0;
  for (const Zone& zone : zones) count += zone.area.area();
  return count * sharing.panels;
}

std::vector<Rect> Program::areas_of_layers() const {
  std::vector<Rect> areas(dataflow.layers.size());
  for (const Routine& routine : routines) {
    if (routine.zones.size() != 1) continue;
    areas[routine.layer] = areas[routine.layer].hull(zones[routine.zones[0]].area);
  }
  return areas;
}

}  // namespace wafersim

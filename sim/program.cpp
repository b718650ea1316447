#include "sim/program.h"

namespace wafersim {

std::string_view name_of(Execution execution) {
  return execution == Execution::pipeline ? "pipeline" : "weight_streaming";
}

const TileClass* Program::class_of(Point tile) const {
  for (const TileClass& tiles : classes) {
    if (tiles.area.contains(tile)) return &tiles;
  }
  return nullptr;
}

int64_t Program::pes_used() const {
  int64_t count = 0;
  for (const TileClass& tiles : classes) count += is_host_port(tiles) ? 0 : tiles.area.area();
  return count;
}

Rect Program::area_of_layer(int layer) const {
  Rect area;
  for (const Instruction& instruction : code.instructions) {
    if (instruction.layer == layer && !instruction.in_background()) {
      area = area.hull(instruction.work.area);
    }
  }
  return area;
}

}  // namespace wafersim

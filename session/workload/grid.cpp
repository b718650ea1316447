#include "session/workload/grid.h"

#include <algorithm>

namespace wafersim {
namespace {

constexpr int kLargestWafer = 16384;

std::vector<Setting> two_items(const Setting& setting, const std::string& form) {
  std::vector<Setting> items = setting.items();
  if (items.size() != 2) setting.refuse("expected two numbers", "write it like " + form);
  return items;
}

}  // namespace

Size read_grid(const Setting& setting, const Chip& chip) {
  const std::vector<Setting> sides = two_items(setting, "[width, height]");
  const Size most = chip.pe.kind == PeKind::dataflow ? Size{chip.fabric.width, chip.fabric.height}
                                                     : Size{kLargestWafer, kLargestWafer};
  return {int(sides[0].integer(1, most.width)), int(sides[1].integer(1, most.height))};
}

Size read_grid_limit(const Setting& setting, const Chip& chip) {
  const Size grid = read_grid(setting, chip);
  return {std::min(grid.width, chip.fabric.width), std::min(grid.height, chip.fabric.height)};
}

Point read_point(const Setting& setting, Size grid) {
  const std::vector<Setting> place = two_items(setting, "[x, y]");
  return {int(place[0].integer(0, grid.width - 1)), int(place[1].integer(0, grid.height - 1))};
}

}  // namespace wafersim

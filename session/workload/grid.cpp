#include "session/workload/grid.h"

namespace wafersim {
namespace {

std::vector<Setting> two_items(const Setting& setting, const std::string& form) {
  std::vector<Setting> items = setting.items();
  if (items.size() != 2) setting.refuse("expected two numbers", "write it like " + form);
  return items;
}

}  // namespace

Size read_grid(const Setting& setting, const Chip& chip) {
  const std::vector<Setting> sides = two_items(setting, "[width, height]");
  return {int(sides[0].integer(1, chip.fabric.width)),
          int(sides[1].integer(1, chip.fabric.height))};
}

Point read_point(const Setting& setting, Size grid) {
  const std::vector<Setting> place = two_items(setting, "[x, y]");
  return {int(place[0].integer(0, grid.width - 1)), int(place[1].integer(0, grid.height - 1))};
}

}  // namespace wafersim

#include "mapping/pipeline/placement.h"

namespace wafersim {

std::optional<std::vector<Rect>> place_in_rows(std::span<const Size> sizes, Size most_tiles) {
  std::vector<Rect> areas;
  Rect all;
  int floor = 0;
  bool eastward = true;
  for (size_t next = 0; next < sizes.size(); eastward = !eastward) {
    const size_t first = next;
    int width = 0;
    while (next < sizes.size() && width + sizes[next].width <= most_tiles.width) {
      width += sizes[next++].width;
    }
    if (next == first) return std::nullopt;

    // A row that runs west starts above the end of the one below, if there is room.
    int x = eastward ? 0 : std::max(width, areas.back().last().x + 1);
    for (const Size& size : sizes.subspan(first, next - first)) {
      areas.push_back(
          {eastward ? x : x - size.width, floor - size.height, size.width, size.height});
      x += eastward ? size.width : -size.width;
      all = all.hull(areas.back());
    }
    floor = all.y;
  }
  if (all.height > most_tiles.height) return std::nullopt;
  for (Rect& area : areas) area = area.shifted(Point{} - all.first());
  return areas;
}

}  // namespace wafersim

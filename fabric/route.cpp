#include "fabric/route.h"

#include <algorithm>
#include <cstdlib>

namespace wafersim {
namespace {

int distance(Point a, Point b) { return std::abs(a.x - b.x) + std::abs(a.y - b.y); }

Port heading(Point from, Point to) {
  if (from.x != to.x) return to.x > from.x ? Port::east : Port::west;
  return to.y > from.y ? Port::south : Port::north;
}

}  // namespace

std::optional<Point> Route::source_of(Point reader) const {
  const Rect found =
      Rect::between(reader - readers.first(), reader - readers.last()).intersection(sources);
  if (found.empty()) return std::nullopt;
  return found.first();
}

int Route::path_length() const {
  int length = 0;
  Point from;
  for (const Point to : path) {
    length += distance(from, to);
    from = to;
  }
  return length;
}

int Route::hops(Point source, Point reader) const {
  return path_length() + distance(entry(), reader - source);
}

int64_t Route::links() const { return path_length() + readers.area() - 1; }

PortMask Route::outputs_at(Point source, Point tile) const {
  const Point at = tile - source;
  if (!readers.contains(at)) {
    Point from;
    for (const Point to : path) {
      if (at != to && Rect::between(from, to).contains(at)) return mask_of(heading(from, to));
      from = to;
    }
    return 0;
  }
  PortMask outputs = mask_of(Port::ramp);
  const auto spread = [&](Port port, bool leads_away_from_entry) {
    if (leads_away_from_entry && readers.contains(at + step_through(port)))
      outputs |= mask_of(port);
  };
  spread(Port::east, at.y == entry().y && at.x >= entry().x);
  spread(Port::west, at.y == entry().y && at.x <= entry().x);
  spread(Port::south, at.y >= entry().y);
  spread(Port::north, at.y <= entry().y);
  return outputs;
}

std::vector<Rect> Route::footprint() const {
  const auto swept = [&](const Rect& part) {
    return part.shifted(sources.first()).hull(part.shifted(sources.last()));
  };
  std::vector<Rect> parts{swept(readers)};
  Point from;
  for (const Point to : path) {
    parts.push_back(swept(Rect::between(from, to)));
    from = to;
  }
  return parts;
}

bool footprints_meet(const std::vector<Rect>& a, const std::vector<Rect>& b) {
  return std::ranges::any_of(a, [&](const Rect& ours) {
    return std::ranges::any_of(b, [&](const Rect& theirs) { return ours.overlaps(theirs); });
  });
}

}  // namespace wafersim

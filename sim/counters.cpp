#include "sim/counters.h"

#include <algorithm>

namespace wafersim {

StepCounters StepCounters::zero(Size grid, double cycles_per_flit) {
  const Size routers{grid.width, grid.height + 1};
  return {.grid = grid,
          .pes = std::vector<PeCounters>(grid.area()),
          .links = {.routers = routers,
                    .cycles_per_flit = cycles_per_flit,
                    .flits = std::vector<int64_t>(routers.area() * kLinksPerRouter),
                    .stalled = std::vector<double>(routers.area() * kLinksPerRouter)}};
}

void StepCounters::add(const StepCounters& part, Point corner, int64_t launches) {
  const auto times = static_cast<double>(launches);
  Rect::of(part.grid).for_each_tile([&](Point tile) {
    const PeCounters& more = part.pes[part.grid.number_of(tile)];
    PeCounters& total = pes[grid.number_of(tile + corner)];
    total.arithmetic += more.arithmetic * times;
    total.setup += more.setup * times;
    total.stalled_on_receive += more.stalled_on_receive * times;
    total.stalled_on_send += more.stalled_on_send * times;
  });
  Rect::of(part.links.routers).for_each_tile([&](Point tile) {
    const int64_t from = part.links.routers.number_of(tile) * kLinksPerRouter;
    const int64_t to = links.routers.number_of(tile + corner) * kLinksPerRouter;
    for (int port = 0; port < kLinksPerRouter; ++port) {
      links.flits[to + port] += part.links.flits[from + port] * launches;
      links.stalled[to + port] += part.links.stalled[from + port] * times;
    }
  });
}

void StepCounters::count_rest_as_idle(double cycles) {
  for (PeCounters& pe : pes) {
    const double busy = pe.arithmetic + pe.setup + pe.stalled_on_receive + pe.stalled_on_send;
    pe.idle = std::max(cycles - busy, 0.0);
  }
}

}  // namespace wafersim

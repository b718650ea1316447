#include "fabric/mesh.h"

#include <bit>

namespace wafersim {
namespace {

Size with_host_ports(Size grid) { return {grid.width, grid.height + 1}; }

/// A region is as thin as the cost of ticking it allows, so that many fit in the host's cache.
int rows_per_region(int width) {
  constexpr int kFewestTiles = 256;
  return (kFewestTiles + width - 1) / width;
}

}  // namespace

Mesh::Mesh(Size grid, std::span<const Route> routes, const FabricRates& rates, Clock& clock,
           Parallelism parallelism)
    : routes_(routes),
      routers_(with_host_ports(grid), routes, rates),
      regions_(with_host_ports(grid), rows_per_region(grid.width), parallelism, routers_, rates) {
  clock.attach("wafer", *this);
}

Cycle Mesh::tick(Cycle now) {
  if (watcher_) return watcher_(now, regions_.run(now, /*most_cycles=*/1));
  // The wafer is the only module, so its regions may run ahead of the kernel's time.
  constexpr int kQuantum = 32;
  return regions_.run(now, kQuantum);
}

void Mesh::attach(Point tile, Clocked& core) {
  regions_.of_row(tile.y).attach(routers_.number_of(tile), core);
}

OutputQueue Mesh::output_queue(Point tile, int route) {
  return {regions_.of_row(tile.y), routers_.switch_at(tile, routes_[route].colour_from(tile))};
}

InputQueue Mesh::input_queue(Point tile, int route) {
  const int colour = routes_[route].colour_from(routes_[route].source_of(tile).value());
  return {regions_.of_row(tile.y), routers_.switch_at(tile, colour)};
}

std::optional<Point> Mesh::blocker_of(OutputQueue queue) const {
  const Switch* full = &routers_.switches[queue.number()];
  if (full->credits[kCoreSide] > 0) return std::nullopt;
  // An output that the front wavelet still waits for leads to a queue that is full too.
  while (true) {
    const int port = std::countr_zero(full->unserved);
    if (port == kRampSide) return routers_.place_of(full->tile);
    full = &routers_.switches[full->neighbours[port]];
  }
}

Snapshot Mesh::snapshot(const Rect& tiles, Cycle now) {
  Snapshot seen(tiles);
  regions_.for_each_near(tiles, [&](Region& region) { region.note_flits(now, seen); });
  tiles.for_each_tile([&](Point tile) {
    for (const int queue : routers_.turns_at(routers_.number_of(tile))) {
      const Switch& colour = routers_.switches[queue];
      seen.note_queue(tile, colour.input_port, colour.input.size());
      seen.note_queue(tile, kCoreSide, colour.to_core.size());
    }
  });
  return seen;
}

int64_t Mesh::hops() const {
  int64_t total = 0;
  for (const Region& region : regions_) total += region.hops();
  return total;
}

}  // namespace wafersim

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "base/geometry.h"
#include "fabric/bands.h"
#include "fabric/colour_routers.h"
#include "fabric/parallelism.h"
#include "fabric/region.h"
#include "fabric/snapshot.h"

namespace wafersim {

/// The colour routers of a grid of PEs, and of the row of host ports along its south edge, as one
/// SystemC module that hands its regions to host threads.
class Mesh final : private Clocked {
 public:
  /// The routes must outlive the mesh, and no two may have the same colour in one router.
  Mesh(Size grid, std::span<const Route> routes, const FabricRates& rates, Clock& clock,
       Parallelism parallelism = {});

  /// Puts a core on a tile's ramp. It first ticks in cycle 0, and also whenever a wavelet reaches
  /// it. Cores in different rows may tick on different threads.
  void attach(Point tile, Clocked& core);

  /// A core's ends of a route.
  OutputQueue output_queue(Point tile, int route);
  InputQueue input_queue(Point tile, int route);

  /// Once nothing moves: if an output queue is full, the core whose unread wavelets back up into
  /// it.
  std::optional<Point> blocker_of(OutputQueue queue) const;

  /// Wavelets that have crossed a link between two routers.
  int64_t hops() const;
  /// Once nothing moves.
  LinkCounters take_link_counters() { return std::move(routers_.links); }

  /// Called after each cycle that the mesh runs, with the next in which it has work. It returns
  /// that or an earlier one to go on with, or kNever to stop.
  using Watcher = std::function<Cycle(Cycle now, Cycle next)>;
  void watch(Watcher watcher) { watcher_ = std::move(watcher); }
  /// For a watcher.
  Snapshot snapshot(const Rect& tiles, Cycle now);

 private:
  Cycle tick(Cycle now) override;

  std::span<const Route> routes_;
  ColourRouters routers_;
  Bands<Region> regions_;
  Watcher watcher_;
};

}  // namespace wafersim

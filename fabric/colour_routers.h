#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "fabric/bandwidth.h"
#include "fabric/link_counters.h"
#include "fabric/route.h"
#include "fabric/wavelet_queue.h"

namespace wafersim {

/// One colour in one router: a queue, and the outputs that each of its wavelets is copied to.
struct Switch {
  WaveletQueue input;
  WaveletQueue to_core;
  std::array<int, kSides> credits{};  ///< Room beyond each output; last, the core's in `input`.
  std::array<int, kLinksPerRouter> neighbours{};  ///< The colour's switch beyond each port.
  int tile = 0;
  uint8_t colour = 0;
  uint8_t input_port = 0;
  PortMask outputs = 0;
  PortMask unserved = 0;  ///< The outputs that have yet to take the front wavelet.
  PortMask starved = 0;   ///< The sides whose next credit someone waits for.
};

/// What the colours of a router share.
struct Router {
  std::array<Throttle, kPorts> outputs;
  Cycle held_since = 0;
  PortMask held = 0;  ///< The outputs for which a wavelet waits without a credit.
};

/// The state of all the routers of a wafer, in flat arrays. Tiles are numbered row by row, and
/// switches tile by tile, so a band of rows has a range of each.
class ColourRouters {
 public:
  /// No two routes may have the same colour in one router.
  ColourRouters(Size size, std::span<const Route> routes, const FabricRates& rates);

  int number_of(Point tile) const { return tile.y * size_.width + tile.x; }
  Point place_of(int tile) const { return {tile % size_.width, tile / size_.width}; }
  int first_switch(int tile) const { return first_switches_[tile]; }
  int switch_at(Point tile, int colour) const;
  /// The numbers of a tile's switches. The one that has waited longest comes first.
  std::span<int> turns_at(int tile) {
    return {turns_.data() + first_switch(tile), turns_.data() + first_switch(tile + 1)};
  }

  std::vector<Router> routers;
  std::vector<Switch> switches;
  LinkCounters links;

 private:
  int count_switches(std::span<const Route> routes);
  void lay_trees(std::span<const Route> routes, const FabricRates& rates);
  void allocate_queues(int hop_capacity);

  Size size_;
  std::vector<int> first_switches_;
  std::vector<int> turns_;
  std::unique_ptr<Wavelet[]> rings_;  ///< Uninitialized, so that unused ones take no memory.
};

}  // namespace wafersim

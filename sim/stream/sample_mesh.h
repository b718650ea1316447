#pragma once

#include <vector>

#include "fabric/bandwidth.h"
#include "sim/cell.h"

namespace wafersim {

/// The tiles that the stream engine runs, and what lies between them.
///
/// The corners of a class stand for all of it: a tile in between has the same work, and no wavelet
/// reaches it before all the corners or after them all. Where a chain passes through tiles that are
/// left out, they add their latency and their queues to the wire. Where two chains cross, a few
/// tiles in between are run too.
struct SampleMesh {
  struct Tile {
    Point at;
    const TileClass* tiles = nullptr;
    double columns = 1;  ///< How many it stands for, which is its share of the host's link.
  };

  /// The way from a tile that sends on a route to one that receives.
  struct Wire {
    int writer = 0;
    int reader = 0;
    int route = 0;
    double latency = 0;
    double credit_latency = 0;  ///< Until the writer sees room that the reader has made.
    double capacity = 0;
  };

  /// A tree of a route, by the tile at its root.
  struct Sender {
    int tile = 0;
    int route = 0;
  };

  /// With `every_tile`, each tile stands for itself alone.
  SampleMesh(const Cell& cell, const Chip& chip, bool every_tile);

  std::vector<Tile> tiles;
  std::vector<Wire> wires;
  /// The trees on each link that a passing route shares. Where all the routes on a link also go
  /// down the next ramp, that ramp is the tighter limit.
  std::vector<std::vector<Sender>> shared_links;
};

}  // namespace wafersim

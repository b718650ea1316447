#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "base/geometry.h"
#include "fabric/route.h"

namespace wafersim {

/// A rectangle of routers, as someone who looks on sees them at the end of a cycle. What is noted
/// of any other router is dropped.
class Snapshot {
 public:
  /// What entered a link in that cycle.
  struct Link {
    int flits = 0;
    int channel = 0;  ///< The colour or the virtual channel of the last of them.
    uint32_t data = 0;
  };

  /// Both are by side, so with the core's.
  struct Tile {
    std::array<Link, kSides> sent;
    std::array<int, kSides> queued{};
  };

  explicit Snapshot(Rect area) : area_(area), tiles_(area.area()) {}

  const Rect& area() const { return area_; }
  const Tile& at(Point tile) const { return tiles_[number_of(tile)]; }

  /// A flit has just set out for this side of a tile.
  void note_flit(Point to, int side, int channel, uint32_t data) {
    const Point from = to + step_through(static_cast<Port>(std::min(side, kRampSide)));
    if (!area_.contains(from)) return;
    Link& link = tiles_[number_of(from)].sent[facing(side)];
    link = {link.flits + 1, channel, data};
  }

  void note_queue(Point tile, int side, int flits) {
    if (area_.contains(tile)) tiles_[number_of(tile)].queued[side] += flits;
  }

 private:
  int64_t number_of(Point tile) const {
    return Size{area_.width, area_.height}.number_of(tile - area_.first());
  }

  Rect area_;
  std::vector<Tile> tiles_;
};

}  // namespace wafersim

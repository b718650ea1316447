#include <utility>
#include <vector>

#include "fabric/packet/watch.h"
#include "sim/waves/signals.h"
#include "sim/waves/waves.h"

namespace wafersim {

Waves record_traffic(const Traffic& traffic, const Chip& chip, const WaveWindow& window) {
  VcdWriter vcd("wafersim waves, format_version 1. A nanosecond is one cycle.", window.first);
  std::vector<std::pair<Point, RouterSignals>> routers;
  vcd.enter_scope("mesh");
  window.tiles.for_each_tile([&](Point tile) {
    vcd.enter_scope(scope_of(tile));
    routers.emplace_back(tile, RouterSignals(vcd, {.channel = "channel", .has_data = true}));
    vcd.leave_scope();
  });
  vcd.leave_scope();

  Waves waves;
  watch_traffic(traffic, chip, window.tiles, [&](Cycle now, const Snapshot& seen) {
    waves.is_cut = now > window.last;
    waves.last = waves.is_cut ? window.last : now;
    if (waves.is_cut) return false;
    for (const auto& [tile, signals] : routers) signals.show(vcd, now, seen.at(tile));
    vcd.flush(now);
    return true;
  });
  waves.vcd = std::move(vcd).finish(waves.last);
  return waves;
}

}  // namespace wafersim

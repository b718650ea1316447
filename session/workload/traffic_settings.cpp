#include "session/workload/traffic_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "fabric/route.h"
#include "session/workload/grid.h"

namespace wafersim {
namespace {

constexpr int kMostPacketFlits = 1024;
constexpr int64_t kMostCycles = 100'000'000;
constexpr int64_t kMostBufferedFlits = int64_t{1} << 28;

void require_room(Size grid, const FabricSpec& fabric, const Setting& where) {
  const int64_t flits = grid.area() * kPorts * fabric.virtual_channels * fabric.buffer_flits;
  if (flits <= kMostBufferedFlits) return;
  where.refuse(fmt::format("the routers would hold {} flits, and the limit is {}",
                           format_exact(flits), format_exact(kMostBufferedFlits)),
               "lower traffic.grid, arch.fabric.virtual_channels or arch.fabric.buffer_flits");
}

}  // namespace

Traffic read_traffic(const Setting& setting, const Chip& chip, uint64_t seed) {
  Section section(setting);
  Traffic traffic{.seed = seed};
  const auto grid = section.find("grid");
  traffic.grid = grid ? read_grid(*grid, chip)
                      : Size{std::min(traffic.grid.width, chip.fabric.width),
                             std::min(traffic.grid.height, chip.fabric.height)};
  require_room(traffic.grid, chip.fabric, grid.value_or(setting));
  if (const auto pattern = section.find("pattern")) {
    traffic.pattern = TrafficPattern(pattern->choice(kTrafficPatternNames));
    if (traffic.pattern == TrafficPattern::transpose && traffic.grid.width != traffic.grid.height) {
      pattern->refuse("transpose needs a square grid", "give traffic.grid two equal sides");
    }
  }
  traffic.rate = section.number("rate", traffic.rate, 0, 1);
  traffic.packet_flits =
      int(section.integer("packet_flits", traffic.packet_flits, 1, kMostPacketFlits));
  traffic.cycles = section.integer("cycles", traffic.cycles, 1, kMostCycles);
  if (traffic.pattern == TrafficPattern::hotspot) {
    traffic.hotspot_share = section.number("hotspot_share", traffic.hotspot_share, 0, 1);
    if (const auto node = section.find("hotspot_node")) {
      traffic.hotspot_node = read_point(*node, traffic.grid);
    }
  }
  section.finish();
  return traffic;
}

}  // namespace wafersim

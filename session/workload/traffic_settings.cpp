#include "session/workload/traffic_settings.h"

#include <algorithm>

#include "session/workload/grid.h"

namespace wafersim {
namespace {

constexpr int kMostPacketFlits = 1024;
constexpr int64_t kMostCycles = 100'000'000;

}  // namespace

Traffic read_traffic(const Setting& setting, const Chip& chip, uint64_t seed) {
  Section section(setting);
  Traffic traffic{.seed = seed};
  const auto grid = section.find("grid");
  traffic.grid = grid ? read_grid(*grid, chip)
                      : Size{std::min(traffic.grid.width, chip.fabric.width),
                             std::min(traffic.grid.height, chip.fabric.height)};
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

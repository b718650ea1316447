#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/chip.h"
#include "base/geometry.h"
#include "fabric/link_counters.h"
#include "fabric/parallelism.h"

namespace wafersim {

/// Where the node at (x, y) sends its packets.
enum class TrafficPattern : uint8_t {
  uniform,    ///< To any node, itself included.
  transpose,  ///< To (y, x). The grid must be square.
  bitcomp,    ///< To its mirror image through the centre.
  tornado,    ///< Just short of halfway round each dimension.
  neighbor,   ///< To (x + 1, y + 1), wrapping round.
  hotspot,    ///< A share of them to one node, and the rest as `uniform`.
};
inline constexpr std::array<std::string_view, 6> kTrafficPatternNames{
    "uniform", "transpose", "bitcomp", "tornado", "neighbor", "hotspot"};

/// Synthetic load on a grid of packet routers.
struct Traffic {
  TrafficPattern pattern = TrafficPattern::uniform;
  Size grid{8, 8};    ///< No larger than the chip's fabric.
  double rate = 0.1;  ///< Flits offered by each node in a cycle, from 0 to 1.
  int packet_flits = 4;
  int64_t cycles = 10'000;  ///< Those that are measured, after a warm-up a third as long.
  double hotspot_share = 0.1;
  Point hotspot_node;  ///< Within the grid.
  uint64_t seed = 0;
};

struct TrafficResult {
  int64_t cycles = 0;     ///< All that were simulated, the warm-up and the drain included.
  int64_t flit_hops = 0;  ///< Crossings of a link between two routers, in all those cycles.
  /// From creation to the arrival of the tail, over the packets created in the measured cycles.
  /// Nothing if there were none, or if the fabric is so saturated that some never arrived.
  std::optional<double> mean_packet_latency;
  double accepted_rate = 0;  ///< Flits that arrived in the measured cycles, per node and cycle.
  LinkCounters links;        ///< Over all the cycles.

  bool operator==(const TrafficResult&) const = default;
};

/// The chip must have packet routers.
TrafficResult simulate_traffic(const Traffic& traffic, const Chip& chip,
                               Parallelism parallelism = {});

}  // namespace wafersim

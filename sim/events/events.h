#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/chip.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// What costs energy each time that it happens.
enum class Event : uint8_t {
  add16,
  add32,
  multiply16,
  multiply32,
  matrix16,
  matrix32,
  sram_byte,
  hop,
  cache_byte,
  hbm_byte,
  store_byte,
  host_byte,
  cluster_byte,
};
inline constexpr std::array<std::string_view, 13> kEventNames{
    "add16", "add32",      "multiply16", "multiply32", "matrix16",  "matrix32",    "sram_byte",
    "hop",   "cache_byte", "hbm_byte",   "store_byte", "host_byte", "cluster_byte"};

/// A number for each kind of event.
struct PerEvent {
  std::array<double, kEventNames.size()> values{};

  bool operator==(const PerEvent&) const = default;
  double& operator[](Event event) { return values[static_cast<size_t>(event)]; }
  double operator[](Event event) const { return values[static_cast<size_t>(event)]; }
};

/// For each layer, the events of a step on all systems. Hops are those that the engine counted. All
/// else follows from the tile code, which runs in full whatever the values.
std::vector<PerEvent> count_events(const Program& program, const Chip& chip,
                                   const StepTiming& step);

}  // namespace wafersim

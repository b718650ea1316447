#pragma once

#include <algorithm>
#include <cmath>

#include "base/chip.h"
#include "fabric/clock.h"
#include "pe/code.h"

namespace wafersim {

/// Something that is used by one at a time, for any fraction or multiple of a cycle.
class Throttle {
 public:
  /// The first cycle in which a use may start.
  Cycle free_cycle() const { return static_cast<Cycle>(free_at_); }
  bool is_free(Cycle now) const { return free_cycle() <= now; }

  /// Books a use behind all earlier ones, and returns the cycle in which it starts.
  Cycle book(Cycle now, double cycles) {
    const double start = std::max(free_at_, static_cast<double>(now));
    free_at_ = start + cycles;
    return static_cast<Cycle>(start);
  }

 private:
  double free_at_ = 0;
};

/// A queue of wavelets, counting the wire that leads to it.
struct QueueSpec {
  int latency = 0;  ///< From being written to being readable. Freed room is seen a cycle later.
  int capacity = 0;
};

/// The fabric's sizes and rates in wavelets and cycles, as both timed engines use them.
struct FabricRates {
  explicit FabricRates(const Chip& chip)
      : link_cycles(8.0 * kWaveletBytes / chip.fabric.link_bits),
        host_cycles(kWaveletBytes * chip.clock_hz / chip.io.bytes_per_second),
        // A wavelet leaves the core in the cycle after the one that made it.
        from_core(queue(chip.fabric.ramp_latency + 1,
                        chip.pe.output_queue_words + chip.fabric.buffer_flits)),
        hop(queue(chip.fabric.hop_latency, chip.fabric.buffer_flits)),
        to_core(queue(chip.fabric.ramp_latency, chip.pe.input_queue_words)) {}

  double link_cycles;  ///< For one wavelet on a link or a ramp.
  double host_cycles;  ///< For one wavelet on the link that all host ports share.
  QueueSpec from_core;
  QueueSpec hop;
  QueueSpec to_core;

 private:
  QueueSpec queue(int latency, int depth) const {
    return {latency, (latency + depth) * static_cast<int>(std::ceil(1 / link_cycles))};
  }
};

}  // namespace wafersim

#pragma once

#include <algorithm>
#include <cmath>

#include "base/chip.h"
#include "fabric/clock.h"
#include "fabric/route.h"
#include "pe/code.h"

namespace wafersim {

/// Something that is used by one at a time, for any fraction or multiple of a cycle.
class Throttle {
 public:
  /// The first cycle in which a use may start.
  Cycle free_cycle() const { return static_cast<Cycle>(free_at_); }
  double free_at() const { return free_at_; }
  bool is_free(Cycle now) const { return free_cycle() <= now; }

  /// Books a use behind all earlier ones.
  void book(Cycle now, double cycles) {
    free_at_ = std::max(free_at_, static_cast<double>(now)) + cycles;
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
class FabricRates {
 public:
  /// The chip must outlive it.
  explicit FabricRates(const Chip& chip)
      : link_cycles(8.0 * kWaveletBytes / (chip.fabric.link_bits * chip.fabric.link_duty)),
        host_cycles(kWaveletBytes * chip.clock_hz / chip.io.bytes_per_second),
        chip_(&chip) {}

  /// The ports lead to HBM, which has one bus for both ways. It serves a share of their wavelets,
  /// and all of them pass any memory that the cores share.
  void lead_to_hbm(double share) {
    const HbmSpec& hbm = chip_->hbm;
    const double in_hbm = share / (hbm.bytes_per_second * hbm.duty);
    const double in_cache = hbm.cache_bytes > 0 ? 1 / hbm.cache_bytes_per_second : 0;
    host_cycles = kWaveletBytes * chip_->clock_hz * std::max(in_hbm, in_cache);
    host_is_one_bus = true;
  }

  int latency_from_core() const { return chip_->pe.result_latency + chip_->fabric.ramp_latency; }
  int latency_to_core() const { return chip_->fabric.ramp_latency; }

  /// From a core through its output queue into its router.
  QueueSpec from_core(const Route& route) const {
    return queue(latency_from_core(),
                 depth(chip_->pe.output_queue_words, route) + chip_->fabric.buffer_flits);
  }
  QueueSpec hop() const { return queue(chip_->fabric.hop_latency, chip_->fabric.buffer_flits); }
  QueueSpec to_core(const Route& route) const {
    return queue(latency_to_core(), depth(chip_->pe.input_queue_words, route));
  }

  double link_cycles;            ///< For one wavelet on a link or a ramp.
  double host_cycles;            ///< For one wavelet on the link that all host ports share.
  bool host_is_one_bus = false;  ///< Otherwise that link has a lane for each way.

 private:
  static int depth(const std::vector<int>& queues, const Route& route) {
    return queues[route.colours[0] % queues.size()];
  }
  QueueSpec queue(int latency, int depth) const {
    return {latency, (latency + depth) * static_cast<int>(std::ceil(1 / link_cycles))};
  }

  const Chip* chip_;
};

}  // namespace wafersim

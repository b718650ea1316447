#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace wafersim {

/// What a step spends the most time on.
enum class Bottleneck : uint8_t { arithmetic, setup, fabric, io, weight_store, waiting };

/// `arithmetic`, `setup`, `fabric`, `io`, `weight_store` or `waiting`.
std::string_view name_of(Bottleneck bottleneck);

/// How one PE spent a step. The four sum to the step's cycles.
struct PeCycles {
  double arithmetic = 0;
  double setup = 0;
  double stalled = 0;  ///< It had code left, and waited for data or for room to send.
  double idle = 0;     ///< It had finished.
};

struct StepCounters;

/// The time of one step. Time never depends on values, so every step of a program takes this.
struct StepTiming {
  int64_t cycles = 0;
  int64_t flit_hops = 0;
  PeCycles busiest_pe;
  Bottleneck bottleneck = Bottleneck::waiting;
  double bottleneck_share = 0;       ///< Of the step, from 0 to 1.
  int busiest_layer = 0;             ///< The layer with the most `layer_cycles`.
  std::vector<double> layer_cycles;  ///< Each layer's arithmetic and set-up on its busiest PE.
  std::shared_ptr<const StepCounters> counters;  ///< From the cycle engine only.
};

/// Tiles wait for each other for ever. The message says who waits for whom.
class Deadlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace wafersim

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace wafersim {

/// What time is spent on.
enum class Bottleneck : uint8_t {
  arithmetic,
  setup,
  fabric,
  io,
  weight_store,
  waiting,
  hbm,
  cluster
};
inline constexpr int kBottlenecks = 8;

std::string_view name_of(Bottleneck bottleneck);

/// A span of time, split by what bound it.
struct BoundCycles {
  std::array<double, kBottlenecks> cycles{};

  double& operator[](Bottleneck cause) { return cycles[static_cast<int>(cause)]; }
  double operator[](Bottleneck cause) const { return cycles[static_cast<int>(cause)]; }
  void add(const BoundCycles& other, double times = 1);
  double total() const;
  Bottleneck largest() const;
};

/// How one PE spent a span of time. The four sum to its cycles.
struct PeCycles {
  double arithmetic = 0;
  double setup = 0;
  double stalled = 0;  ///< It had code left, and waited for data or for room to send.
  double idle = 0;     ///< It had finished.
};

/// The time of a routine's first cell, without its launch.
struct RoutineTiming {
  int64_t cycles = 0;
  int64_t flit_hops = 0;
  PeCycles busiest_pe;
  BoundCycles bound;
};

/// The launches of a layer or of a zone in one step.
struct Workshare {
  BoundCycles bound;
  double arithmetic = 0;  ///< Of the busiest PE of each launch, whatever bound that launch.
};

struct StepCounters;

/// The time of a step. Time never depends on values, so every step of a program takes this.
struct StepTiming {
  int64_t cycles = 0;       ///< From one step to the next, once they follow each other steadily.
  int64_t fill_cycles = 0;  ///< What a run takes beyond that for each of its steps.
  int64_t flit_hops = 0;    ///< On all wafers.
  PeCycles busiest_pe;      ///< Of each launch of the busiest zone.
  BoundCycles bound;        ///< Sums to `cycles`.
  Bottleneck bottleneck = Bottleneck::waiting;
  double bottleneck_share = 0;  ///< Of the step, from 0 to 1.
  int busiest_layer = 0;
  int busiest_zone = 0;
  std::vector<Workshare> layers;
  std::vector<Workshare> zones;
  std::vector<RoutineTiming> routines;           ///< What the conductor made all this of.
  std::shared_ptr<const StepCounters> counters;  ///< From the cycle engine only.

  double cycles_of(int64_t steps) const;
  double most_arithmetic_of_a_zone() const;
};

/// Tiles wait for each other for ever. The message says who waits for whom.
class Deadlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace wafersim

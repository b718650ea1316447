#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fabric/clock.h"
#include "sim/program.h"
#include "sim/timing.h"

namespace wafersim {

/// A launch, a job or a transfer; or several in a row, where a timeline has no room for each.
struct TimeSlice {
  Cycle start = 0;
  Cycle end = 0;
  int step = 0;  ///< These three are those of its longest part.
  int layer = kNoLayer;
  int64_t micro_batch = kWholeBatch;
  BoundCycles bound;  ///< Without the gaps between its parts.
  int64_t parts = 1;
  Cycle longest_part = end - start;
  bool is_mixed = false;  ///< Its parts differ in their step, layer or micro-batch.

  static constexpr int kNoLayer = -1;
  static constexpr int64_t kWholeBatch = -1;
};

/// What one part of the machine did. Its slices are in order, and do not overlap.
struct Track {
  std::string name;
  std::vector<TimeSlice> slices;
};

/// The first steps of a program on one system.
struct Timeline {
  int steps = 0;
  std::vector<Track> tracks;  ///< The zones, then the host's link, the store and the exchanges.
  /// If not 0, slices were joined: those of one layer and micro-batch, and any within so many
  /// cycles.
  Cycle resolution = 0;
};

/// Hears from the conductor's modules, and never holds more than a given number of slices.
class TimelineRecorder {
 public:
  /// `launches` include their costs. They and the program must outlive it.
  TimelineRecorder(const Program& program, std::span<const RoutineTiming> launches,
                   size_t most_slices);

  /// It waited for `waited` cycles before its `start`, for the store or for other chips.
  void launch(int routine, int step, int64_t micro_batch, Cycle waited, Cycle start, Cycle end);
  void job(int layer, int step, Cycle start, Cycle end);
  /// Each batch takes `feed` cycles to reach HBM, and a step that has its batch takes `period`.
  /// Must come before any launch.
  void feed_batches(int steps, Cycle feed, Cycle period);

  Timeline finish(int steps) &&;

 private:
  enum Extra : uint8_t { kHostLink, kStore, kExchanges };

  Track& track(Extra extra) { return timeline_.tracks[program_.zones.size() + extra]; }
  void add(Track& track, const TimeSlice& slice);
  void append(Track& track, const TimeSlice& slice);

  const Program& program_;
  std::span<const RoutineTiming> launches_;
  std::vector<bool> over_samples_;
  std::vector<bool> holds_link_;
  std::vector<Cycle> delays_;  ///< Of each step, by the wait for batches.
  size_t most_slices_;
  size_t slices_ = 0;
  Timeline timeline_;
};

}  // namespace wafersim

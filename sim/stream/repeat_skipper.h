#pragma once

#include <deque>
#include <vector>

#include "sim/stream/mean_pace.h"
#include "sim/stream/network.h"

namespace wafersim::fluid {

/// Jumps over the turns of loops that have settled into a period.
///
/// It takes a snapshot of the whole network each time one tile, the pacer, starts a round. Two
/// snapshots that differ only in counts mean that the time between them will repeat, until a loop
/// nears its end or a count that drifts uses up its slack. All those periods are taken in one jump.
/// A loop that never quite repeats is left to MeanPace.
class RepeatSkipper {
 public:
  RepeatSkipper(Network& network, const Cell& cell, const Chip& chip)
      : network_(network),
        mean_pace_(network, cell, chip),
        rounds_at_pace_(network.tiles().size()) {}

  /// To be told of the tiles of each event.
  void watch(std::span<Tile* const> tiles, double now);
  /// When `snapshot` wants to be called, in between the network's events; or kNoLimit.
  double next_snapshot() const { return next_snapshot_; }
  void snapshot();

  /// The network's clock stands still in a jump, and is behind by this.
  double skipped_cycles() const { return skipped_cycles_; }

 private:
  /// Something that must stay above zero for a period to repeat.
  struct Slack {
    double level = 0;
    double least = 0;  ///< Since the snapshot before.
  };
  struct Progress {
    int64_t round = 0;
    Spent spent;
  };
  struct Snapshot {
    double time = 0;
    std::vector<int64_t> structure;  ///< Must repeat exactly.
    std::vector<double> steady;      ///< Must repeat but for rounding.
    std::vector<double> counts;      ///< May grow.
    std::vector<Slack> slacks;
    std::vector<Progress> tiles;
  };

  Snapshot take(double now);
  int64_t periods_to_skip(size_t earlier);
  /// Returns the cycles that it leaves out.
  double jump(const Snapshot& from, const Snapshot& to, int64_t periods);
  void go_on_after(double cycles, double now);

  Network& network_;
  MeanPace mean_pace_;
  const Tile* pacer_ = nullptr;
  size_t pacer_loop_ = 0;
  std::vector<int64_t> rounds_at_pace_;  ///< Of each tile, when the pacer last started one.
  double next_snapshot_ = kNoLimit;
  std::deque<Snapshot> history_;  ///< The newest comes first.
  double skipped_cycles_ = 0;
};

}  // namespace wafersim::fluid

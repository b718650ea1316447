#pragma once

#include <optional>
#include <vector>

#include "sim/stream/network.h"

namespace wafersim::fluid {

/// Jumps over the turns of a loop whose rounds all differ a little, once their mean time is steady.
///
/// Every tile in the loop moves on by the same number of rounds. As much is then left out at one
/// end of each wire as at the other, so the wires stay as they are.
class MeanPace {
 public:
  /// The arguments must outlive it.
  MeanPace(Network& network, const Cell& cell, const Chip& chip)
      : network_(network), cell_(cell), chip_(chip), logs_(network.tiles().size()) {}

  /// To be told of the tiles of each event.
  void watch(const Tile& tile, double now);
  /// Returns the cycles that it leaves out, or 0. The network must have been synchronized.
  double jump();
  /// To be called after any jump.
  void forget();

 private:
  struct RoundStart {
    int64_t round = 0;
    double time = 0;
    Spent spent;
  };
  /// The rounds of one tile in its present loop.
  struct Log {
    size_t loop = 0;
    std::vector<RoundStart> starts;

    bool is_long() const;
    /// Where the last two thirds start. The first is left for the queues to fill.
    const RoundStart& settled() const { return starts[starts.size() / 3]; }
  };
  using StreamOf = const Operand* (Instruction::*)() const;

  const Log& log_of(const Tile& tile) const { return logs_[&tile - network_.tiles().data()]; }
  std::optional<double> steady_period() const;
  int64_t rounds_to_skip() const;
  bool wires_balance() const;
  double wavelets_in_a_round(const Tile& tile, int route, StreamOf stream_of) const;

  Network& network_;
  const Cell& cell_;
  const Chip& chip_;
  std::vector<Log> logs_;
};

}  // namespace wafersim::fluid

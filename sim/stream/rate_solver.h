#pragma once

#include <span>
#include <vector>

#include "sim/stream/fluid_state.h"

namespace wafersim::fluid {

/// Shares out ramps, links and datapaths as the arbiters of the cycle engine do on average: flows
/// that contend move equally many wavelets, and a main thread has what is left of its datapath.
class RateSolver {
 public:
  /// Returns the number of a resource that has one cycle to give in each cycle.
  int add_resource();

  /// Sets the rate of every flow of these tiles, which share nothing with any others.
  void solve(std::span<Tile* const> tiles);

 private:
  struct Resource {
    double spare = 1;
    double demand = 0;  ///< Cycles for one more wavelet of each flow that can still grow.
  };
  struct Growing {
    Flow* flow;
    double most_wavelets;  ///< In a cycle.
  };

  void fix_the_slowest();

  std::vector<Resource> resources_;
  std::vector<Growing> growing_;
};

}  // namespace wafersim::fluid

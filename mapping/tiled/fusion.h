#pragma once

#include <optional>
#include <vector>

#include "base/chip.h"
#include "mapping/tiled/schedule.h"

namespace wafersim::tiled {

/// Primitives that work on one tile after the other, so that what they hand on stays in the core.
/// The space of the first is the **frame**, which the tiles cut up.
///
/// If the first is a product, the others have its result's axes, and wait for each tile's last
/// terms. Otherwise all have the frame's axes. No other sum is whole before the fusion's end.
struct Fusion {
  /// A tensor, as the fusion sees it from the frame.
  struct Value {
    Access access;
    bool is_loaded = false;  ///< Otherwise a member makes it.
    bool is_stored = false;
    std::optional<int> sum;  ///< The member whose sums it is.
  };

  struct Member {
    int primitive = 0;
    std::vector<int> axes;    ///< The frame's, for each of its own.
    std::vector<int> inputs;  ///< Values, as are the outputs.
    std::vector<int> outputs;
  };

  Shape frame;
  std::vector<int> inner_axes;  ///< Those that a leading product sums.
  std::optional<int> batch_axis;
  std::vector<Member> members;
  std::vector<Value> values;
  int sweep = 0;
  bool is_sharded = false;
};

/// In the order in which they run. A primitive joins a fusion shortly before it that makes or reads
/// one of its inputs, element for element, for as long as the core has queues for the streams.
std::vector<Fusion> fuse(const Schedule& schedule, const Chip& chip);

}  // namespace wafersim::tiled

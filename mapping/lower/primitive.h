#pragma once

#include <functional>
#include <optional>

#include "mapping/lower/zone_tensors.h"

namespace wafersim {

/// The choices that are left once a zone's grain is fixed.
struct Tactics {
  int64_t scratch_bytes = 0;  ///< For the pieces that a product works on, on each PE.
  /// Gives the way to sum so many float32 values over a line of this length. By default, a chain.
  std::function<ReduceAlgorithm(int length, int64_t elements)> algorithm_for;
};

/// Lowers a primitive to local instructions and line collectives, with its space spread this way,
/// and writes the order of its sums into it. Its inputs lie on the zone or come from the host. Its
/// outputs end up at home, or in the store.
void lower_primitive(Primitive& primitive, const Spread& spread, ZoneTensors& zone, Slot slot,
                     const Tactics& tactics);

}  // namespace wafersim

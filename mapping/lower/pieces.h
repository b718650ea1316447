#pragma once

#include <span>
#include <vector>

#include "pe/layout.h"
#include "sim/dataflow.h"

namespace wafersim {

/// An operand of a product that is too large to bring whole, or its sums on their way out.
struct Mover {
  const Access* access = nullptr;
  int64_t bytes = 0;  ///< On one PE, if it came whole.
};

/// How a product goes through a loop, so that one piece moves while another is multiplied.
struct Pieces {
  std::vector<int> axes;      ///< Of the space. Empty if nothing can move in pieces.
  std::vector<Split> splits;  ///< Of those of them that a turn does not take whole.
  int64_t turns = 1;

  bool cuts(const Access& access) const;
};

/// Cuts only axes that `work` leaves whole, and either only summed axes or only kept ones. The
/// first mover must have them, and the others do where possible. Only the share `density` of
/// the products is worked out.
Pieces pieces_of(const Primitive& product, const Layout& work, std::span<const Mover> movers,
                 bool cut_summed_axes, int64_t scratch_bytes, double density);

}  // namespace wafersim

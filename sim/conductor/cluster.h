#pragma once

#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// Chips in a ring or a torus, all of which do the same at the same time.
class Cluster {
 public:
  /// The chip must outlive it.
  Cluster(const Chip& chip, int chips);

  /// As near to a cube as their number allows. Sides of one chip are left out.
  const std::vector<int>& sides() const { return sides_; }

  /// The data goes in equal parts, two for each dimension, which start round its rings in opposite
  /// directions. Each part then goes on to the next dimension, so all links are busy at once.
  double cycles_of(const Exchange& exchange) const;

 private:
  double seconds_round_ring(int chips, double bytes) const;

  const Chip& chip_;
  std::vector<int> sides_;
};

}  // namespace wafersim

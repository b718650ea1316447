#pragma once

#include <map>
#include <utility>
#include <vector>

#include "base/chip.h"
#include "sim/conductor/cluster_links.h"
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
  std::vector<Journey> journeys_of(const Exchange& exchange) const;

  /// Sends it over the links, on a Clock of its own: the cores wait, so nothing else is on them.
  Cycle cycles_of(const Exchange& exchange);

 private:
  const Chip& chip_;
  std::vector<int> sides_;
  std::map<std::pair<Exchange::Kind, int64_t>, Cycle> timed_;
};

}  // namespace wafersim

#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// A router's outputs that lead to other routers: east, west, south and north.
inline constexpr int kLinksPerRouter = 4;

/// What the links between routers did, by the row, column and port of the router that sends.
struct LinkCounters {
  Size routers;
  double cycles_per_flit = 1;
  std::vector<int64_t> flits;
  /// Cycles in which the link carried nothing, while a flit waited for room at its far end.
  std::vector<double> stalled;

  bool operator==(const LinkCounters&) const = default;
  int64_t hops() const { return std::reduce(flits.begin(), flits.end()); }
};

}  // namespace wafersim

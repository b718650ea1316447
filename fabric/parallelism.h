#pragma once

#include <optional>

namespace wafersim {

/// How the host shares out the work of a fabric. It changes no result.
struct Parallelism {
  int threads = 1;
  std::optional<int> band_rows;  ///< If not given, what suits the grid.
  /// With less work than this in a cycle, beside that of the busiest band, one thread does it all.
  int least_shared_load = 256;
};

}  // namespace wafersim

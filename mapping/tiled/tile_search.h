#pragma once

#include <map>
#include <string>

#include "base/chip.h"
#include "mapping/tiled/tile_plan.h"

namespace wafersim::tiled {

/// Chooses tilings by their estimates. Tasks that differ only in names are searched once.
class TileSearch {
 public:
  /// The chip must outlive it.
  explicit TileSearch(const Chip& chip) : chip_(chip) {}

  /// Throws DoesNotFit if the smallest tiles are too large for a core.
  const Tiling& tiling_for(const Task& task);

 private:
  const Chip& chip_;
  std::map<std::string, Tiling> found_;
};

}  // namespace wafersim::tiled

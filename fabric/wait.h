#pragma once

#include "base/geometry.h"

namespace wafersim {

/// A stalled instruction, and the tile that could let it go on.
struct Wait {
  Point tile;
  int instruction = 0;
  bool to_send = false;
  Point other;
};

}  // namespace wafersim

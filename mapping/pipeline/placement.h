#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// Packs rectangles in rows that wind back and forth from the south edge, so that each lies beside
/// the one before it and the first beside the host's ports. The result starts at (0, 0). Gives
/// nothing if they do not fit.
std::optional<std::vector<Rect>> place_in_rows(std::span<const Size> sizes, Size most_tiles);

}  // namespace wafersim

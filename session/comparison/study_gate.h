#pragma once

#include <vector>

#include "session/comparison/difference.h"
#include "session/comparison/points_table.h"

namespace wafersim {

/// Pairs the points that have the same settings, and compares their results. A point that only one
/// side has differs in its status, and has regressed if that side is BASE.
std::vector<KeyDifference> compare_studies(const PointsTable& base, const PointsTable& next,
                                           Tolerance tolerance);

}  // namespace wafersim

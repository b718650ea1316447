#pragma once

#include <span>

#include "fabric/route.h"

namespace wafersim {

/// Colours the routes so that no two that meet in a router are alike. Returns how many colours that
/// took.
int assign_colours(std::span<Route> routes);

}  // namespace wafersim

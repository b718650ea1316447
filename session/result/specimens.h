#pragma once

#include <vector>

#include "session/result/result.h"

namespace wafersim {

/// Results of no run, which between them have every number that one can. They tell a study the
/// keys before it has run a point.
std::vector<Result> specimen_results();

}  // namespace wafersim

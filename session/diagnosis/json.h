#pragma once

#include "session/result/json.h"
#include "session/result/result.h"

namespace wafersim {

/// Without the empty binades at either end.
Json json_of(const ExponentHistogram& histogram);

/// Adds the result's diagnosis to its JSON, which has its `layers` already.
void add_diagnosis(const Result& result, Json& json);

}  // namespace wafersim

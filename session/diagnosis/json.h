#pragma once

#include "session/result/json.h"
#include "session/result/result.h"

namespace wafersim {

/// Adds the result's diagnosis to its JSON, which has its `layers` already.
void add_diagnosis(const Result& result, Json& json);

}  // namespace wafersim

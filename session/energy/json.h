#pragma once

#include "session/result/json.h"
#include "session/result/result.h"

namespace wafersim {

/// Adds `energy` and `area`, as far as the result has them, and each layer's share.
void add_energy_and_area(const Result& result, Json& json);

}  // namespace wafersim

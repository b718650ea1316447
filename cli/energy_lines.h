#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "session/result/result.h"

namespace wafersim {

/// With the symbol "J": "310 pJ", "22.8 kJ".
std::string format_in_si(double value, std::string_view symbol);

// The result must have its `energy`.

/// For each sample, if there are samples.
std::string energy_spent(const Result& result);
/// Power, energy and area, and then where the energy goes.
std::vector<std::string> energy_lines(const Result& result);

}  // namespace wafersim

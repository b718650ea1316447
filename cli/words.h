#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"

namespace wafersim {

inline std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_exact(count), noun, count == 1 ? "" : "s");
}

inline std::string percent(double share) {
  const double value = 100 * share;
  if (value > 0 && value < 0.001) return "under 0.001%";
  return value >= 10 ? fmt::format("{:.0f}%", value) : fmt::format("{:.2g}%", value);
}

}  // namespace wafersim

#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "session/result/json.h"

namespace wafersim {

/// A share of BASE's value. Without one, nothing counts as a regression.
using Tolerance = std::optional<double>;

/// One thing in which two sides differ. A side that lacks it has null.
struct KeyDifference {
  std::string key;
  Json base;
  Json next;
  bool regressed = false;
  std::string point;  ///< Between studies: its settings.
};

/// Two NaNs count as the same.
inline bool same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// A difference over a size; no difference is 0 even of nothing.
inline double relative_to(double size, double difference) {
  return difference == 0 ? 0 : difference / size;
}

}  // namespace wafersim

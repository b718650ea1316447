#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace wafersim {

/// A rule that a workload breaks.
struct Finding {
  enum class Severity : uint8_t { error, warning };

  std::string rule;
  Severity severity = Severity::error;
  std::string message;
  std::string fix;
  std::optional<std::string> layer;
  std::optional<int64_t> step;
  std::optional<Origin> origin;  ///< In a script.
};

constexpr std::string_view name_of(Finding::Severity severity) {
  return severity == Finding::Severity::error ? "error" : "warning";
}

}  // namespace wafersim

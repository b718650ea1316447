#pragma once

#include <optional>
#include <string_view>
#include <vector>

// The conversion rules. A chip's file lists those that bind on it.

namespace wafersim {

/// The setting that satisfies a rule. Its finding's fix says the same.
struct Remedy {
  std::string_view key;
  std::string_view value;
};

/// Nothing if the choice is the user's.
std::optional<Remedy> remedy_for(std::string_view rule);

/// What a chip may list.
std::vector<std::string_view> rule_names();

}  // namespace wafersim

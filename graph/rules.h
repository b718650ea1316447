#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/finding.h"
#include "graph/mode.h"
#include "graph/policy.h"

namespace wafersim {

/// What the conversion rules look at.
struct RuleFacts {
  Mode mode = Mode::train;
  Policy policy;
  bool drop_remainder = true;
  bool repeat = true;
  bool has_steps = true;
};

/// A finding for each of the named rules that the facts break. An unknown name is an InputError.
std::vector<Finding> check_rules(const RuleFacts& facts, std::span<const std::string> binding);

/// What a chip may list.
std::vector<std::string_view> rule_names();

}  // namespace wafersim

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/finding.h"
#include "graph/mode.h"
#include "graph/precision.h"

namespace wafersim {

/// What the rules need to know of a model's formats on a chip.
struct FormatFacts {
  bool uses_foreign_format = false;  ///< One that the chip lacks, besides the next.
  bool uses_float16_for_bfloat16 = false;
  bool has_narrow_loss = false;
  bool keeps_foreign_products = false;  ///< Its mode forbids rounding them for the matrix unit.
};

FormatFacts format_facts(const Model& model, const Precision& precision, const NumericsSpec& chip);

/// What the conversion rules look at.
struct RuleFacts {
  Mode mode = Mode::train;
  Policy policy;
  bool drop_remainder = true;
  bool repeat = true;
  bool has_steps = true;
  FormatFacts formats;
};

/// A finding for each of the named rules that the facts break. An unknown name is an InputError.
std::vector<Finding> check_rules(const RuleFacts& facts, std::span<const std::string> binding);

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

#pragma once

#include <span>
#include <vector>

#include "session/session.h"

namespace wafersim {

/// All that decides one step, so that it can be taken again.
struct StepRecord {
  int64_t step = 0;
  Batch batch;
  StepState state;
  RandomKey key;
  std::span<Variable> variables;  ///< As they were before the step. Nothing writes to them.
};

/// A variable's values, but with those that its format lost as they were given.
inline std::vector<float> given_values(const Variable& variable) {
  std::vector<float> values = variable.values;
  for (const auto& [place, given] : variable.lost) {
    const bool is_unchanged =
        encode(variable.format, values[place]) == encode(variable.format, given);
    if (is_unchanged) values[place] = given;
  }
  return values;
}

}  // namespace wafersim

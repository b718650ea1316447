#pragma once

#include <optional>

#include "mapping/candidates.h"

namespace wafersim {

struct TimedProgram {
  Program program;
  int64_t cycles = 0;
};

/// Walks the table towards shorter steps, and then towards fewer PEs for as long as the step stays
/// within 5% of the shortest. The stream engine times each candidate that its lower bound does not
/// rule out, within a budget of work. Throws DoesNotFit.
TimedProgram search(const Candidates& candidates, const Chip& chip);

}  // namespace wafersim

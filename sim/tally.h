#pragma once

#include <map>
#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// All that one tile of a class does in a routine, added up without running it.
struct Tally {
  double arithmetic = 0;
  double setup = 0;
  std::map<int, int64_t> received;  ///< Wavelets, by route.
  std::map<int, int64_t> sent;
};

/// One for each class.
std::vector<Tally> tally_classes(const Program& program, const Routine& routine, const Chip& chip);

}  // namespace wafersim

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

/// Over all routes.
double total_of(const std::map<int, int64_t>& wavelets);

/// Each takes room in the code.
int64_t operations_of(const TileClass& tiles, const Code& code);

}  // namespace wafersim

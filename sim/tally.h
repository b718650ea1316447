#pragma once

#include <map>
#include <vector>

#include "base/chip.h"
#include "sim/program.h"

namespace wafersim {

/// All that one tile of a class does in a step, added up without running it.
struct Tally {
  double arithmetic = 0;
  double setup = 0;
  std::map<int, int64_t> received;  ///< Wavelets, by route.
  std::map<int, int64_t> sent;
  std::map<int, double> layer_cycles;  ///< Arithmetic and set-up, by layer.
};

/// One for each class.
std::vector<Tally> tally_classes(const Program& program, const Chip& chip);

/// The PE that runs a class's code.
const PeSpec& spec_of(const Program& program, const TileClass& tiles, const Chip& chip);

}  // namespace wafersim

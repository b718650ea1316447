#pragma once

#include <array>
#include <functional>
#include <variant>
#include <vector>

#include "base/chip.h"
#include "mapping/does_not_fit.h"
#include "sim/program.h"

namespace wafersim {

/// A program that fits its PEs' SRAM, or why there is none.
using Candidate = std::variant<Program, DoesNotFit>;

/// The mappings of one kind, as a table in which neighbours are alike. Each step along a row or a
/// column doubles a block, so the later ones use fewer PEs.
struct Candidates {
  using Cell = std::array<int, 2>;

  Cell size{};
  std::vector<Cell> starts;  ///< Likely good ones first. If none of these fits, none does.
  std::function<Candidate(Cell)> build;
};

/// `first`, twice that, and so on, up to and ending with `last`.
std::vector<int64_t> doubling(int64_t first, int64_t last);
/// The place of the first that is at least `value`, or else of the last.
int place_of(int64_t value, const std::vector<int64_t>& ascending);

DoesNotFit out_of_sram(const std::string& layer, int64_t needed_bytes, Execution execution,
                       const Chip& chip);

}  // namespace wafersim

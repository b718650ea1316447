#pragma once

#include <limits>
#include <map>
#include <optional>

#include "mapping/search/candidates.h"
#include "sim/timing.h"

namespace wafersim {

struct TimedProgram {
  Program program;
  StepTiming timing;  ///< The stream engine's.

  int64_t cycles() const { return timing.cycles; }
};

/// Whether a need of SRAM is beyond what a better estimate, or a pipeline in place of streamed
/// weights, could make up for.
inline bool is_far_too_large(int64_t bytes, const Chip& chip) {
  return bytes / 2 > chip.pe.sram_bytes;
}

/// Looks for the smallest mapping within 5% of the fastest. It climbs through the table by the
/// estimates, and leaves the choice among its finalists to the stream engine.
class Search {
 public:
  /// The arguments must outlive it.
  Search(Candidates& candidates, const Chip& chip);

  /// Of the fastest that seems to fit, or infinity.
  double estimated_cycles();
  /// Throws DoesNotFit.
  TimedProgram finish();
  /// The first program that `finish` would weigh. If the estimates show that there is none by far,
  /// the DoesNotFit has only their figure for the SRAM.
  Program first_that_fits();

 private:
  using Cell = Candidates::Cell;
  /// What a climb minimizes: first the bytes that do not fit, then something else.
  using Rank = std::pair<double, double>;

  struct Built {
    Cell cell;
    Program program;
  };

  const std::optional<Estimate>& estimate(const Cell& cell);
  bool seems_to_fit(const Cell& cell);
  template <typename RankOf>
  Cell climb(Cell cell, RankOf rank_of, bool goes_across = false);
  Cell fastest();
  Cell polished(Cell cell);
  Cell smallest_near(const Cell& fastest);
  std::vector<Cell> runners_up(const Cell& fastest, size_t count);
  void set_budget(SramBudget budget);
  std::optional<Built> build_fastest();
  TimedProgram choose_finalist(const Cell& fastest, Program first);
  TimedProgram timed(Program program) const;
  Cell most_frugal();
  Program last_resort(const Cell& cell);

  Candidates& candidates_;
  const Chip& chip_;
  SramBudget budget_;
  double best_cycles_ = std::numeric_limits<double>::infinity();  ///< Of those that seem to fit.
  std::map<Cell, std::optional<Estimate>> estimates_;
};

}  // namespace wafersim

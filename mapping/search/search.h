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

 private:
  using Cell = Candidates::Cell;
  /// What a climb minimizes: first the bytes that do not fit, then something else.
  using Rank = std::pair<double, double>;

  const std::optional<Estimate>& estimate(const Cell& cell);
  bool seems_to_fit(const Cell& cell);
  template <typename RankOf>
  Cell climb(Cell cell, RankOf rank_of, bool goes_across = false);
  Cell fastest();
  Cell polished(Cell cell);
  Cell smallest_near(const Cell& fastest);
  std::vector<Cell> runners_up(const Cell& fastest, size_t count);
  void set_budget(SramBudget budget);
  TimedProgram choose_finalist(const Cell& fastest, Program first);
  TimedProgram last_resort();

  Candidates& candidates_;
  const Chip& chip_;
  SramBudget budget_;
  double best_cycles_ = std::numeric_limits<double>::infinity();  ///< Of those that seem to fit.
  std::map<Cell, std::optional<Estimate>> estimates_;
};

}  // namespace wafersim

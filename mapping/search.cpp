#include "mapping/search.h"

#include <algorithm>
#include <map>

#include "mapping/resources.h"
#include "sim/step_account.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

/// How much longer a step may take if that saves PEs.
constexpr double kSlack = 1.05;
/// Less than this gain is not worth another round of candidates.
constexpr double kWorthwhile = 0.99;
/// A step that takes this much more than its busiest part may lie in a hollow, so look further.
constexpr double kFarFromBound = 1.3;
/// The instructions that the stream engine may run for one search, which takes it a few seconds.
/// Counting them keeps the choice the same on every host.
constexpr int64_t kBudget = 400'000;

using Cell = Candidates::Cell;

/// Roughly: a loop must fill, settle and drain, and its other turns are skipped.
int64_t instructions_to_time(const Program& program) {
  constexpr int64_t kTurnsToSettle = 16;
  int64_t depth = 0;
  for (const Instruction& instruction : program.code.instructions) {
    depth = std::max<int64_t>(depth, instruction.lag);
  }
  int64_t count = 0;
  for (const TileClass& tiles : program.classes) {
    for (const Loop& loop : tiles.loops) {
      count += std::ssize(loop.body) * std::min(loop.turns, depth + kTurnsToSettle);
    }
  }
  return count;
}

class Search {
 public:
  Search(const Candidates& candidates, const Chip& chip) : candidates_(candidates), chip_(chip) {}

  TimedProgram run() && {
    Cell cell = first_that_fits();
    while (const std::optional<Cell> faster = faster_neighbour(cell)) cell = *faster;
    const double limit = cycles(cell) * kSlack;
    while (const std::optional<Cell> smaller = smaller_neighbour(cell, limit)) cell = *smaller;
    const auto time = static_cast<int64_t>(cycles(cell));
    return {std::get<Program>(std::move(trial(cell).candidate)), time};
  }

 private:
  struct Trial {
    Candidate candidate;
    double least_cycles = std::numeric_limits<double>::infinity();
    int64_t pes = 0;
    std::optional<double> cycles;
  };

  Trial& trial(Cell cell) {
    if (const auto known = trials_.find(cell); known != trials_.end()) return known->second;
    Trial trial{candidates_.build(cell)};
    if (auto* program = std::get_if<Program>(&trial.candidate)) {
      if (std::optional<DoesNotFit> lack = claim_fabric_resources(*program, chip_)) {
        trial.candidate = *std::move(lack);
      } else {
        trial.least_cycles = StepAccount(*program, chip_).least_cycles();
        trial.pes = program->pes_used();
      }
    }
    return trials_.emplace(cell, std::move(trial)).first->second;
  }

  double cycles(Cell cell) {
    Trial& timed = trial(cell);
    if (!timed.cycles) {
      const Program& program = std::get<Program>(timed.candidate);
      timed.cycles = time_by_stream(program, chip_).cycles;
      budget_ -= instructions_to_time(program);
    }
    return *timed.cycles;
  }

  bool takes_at_most(Cell cell, double limit) {
    const Trial& next = trial(cell);
    if (next.least_cycles > limit) return false;
    if (!next.cycles && instructions_to_time(std::get<Program>(next.candidate)) > budget_)
      return false;
    return cycles(cell) <= limit;
  }

  Cell first_that_fits() {
    std::optional<DoesNotFit> nearest_miss;
    for (const Cell cell : candidates_.starts) {
      const auto* miss = std::get_if<DoesNotFit>(&trial(cell).candidate);
      if (miss == nullptr) return cell;
      if (!nearest_miss || miss->is_nearer_than(*nearest_miss)) nearest_miss = *miss;
    }
    throw DoesNotFit(nearest_miss.value());
  }

  std::vector<Cell> neighbours(Cell cell, std::initializer_list<Cell> steps) const {
    std::vector<Cell> cells;
    for (const Cell step : steps) {
      const Cell next{cell[0] + step[0], cell[1] + step[1]};
      if (std::min(next[0], next[1]) >= 0 && next[0] < candidates_.size[0] &&
          next[1] < candidates_.size[1]) {
        cells.push_back(next);
      }
    }
    return cells;
  }

  std::optional<Cell> faster_neighbour(Cell cell) {
    std::optional<Cell> faster =
        first_faster(cell, neighbours(cell, {{-1, 0}, {0, -1}, {1, 0}, {0, 1}, {-1, 1}, {1, -1}}));
    if (!faster && cycles(cell) > kFarFromBound * trial(cell).least_cycles) {
      faster =
          first_faster(cell, neighbours(cell, {{2, 0}, {4, 0}, {0, 2}, {0, 4}, {-2, 0}, {0, -2}}));
    }
    return faster;
  }

  std::optional<Cell> first_faster(Cell cell, std::vector<Cell> cells) {
    std::ranges::stable_sort(cells, {}, [&](Cell next) { return trial(next).least_cycles; });
    const auto faster = std::ranges::find_if(
        cells, [&](Cell next) { return takes_at_most(next, cycles(cell) * kWorthwhile); });
    return faster == cells.end() ? std::nullopt : std::optional(*faster);
  }

  std::optional<Cell> smaller_neighbour(Cell cell, double limit) {
    for (const Cell next : neighbours(cell, {{1, 0}, {0, 1}, {1, -1}})) {
      const bool is_smaller = trial(next).pes < trial(cell).pes;
      // Rounding can make two rows of the table alike, with smaller ones beyond them.
      const bool leads_on =
          next == Cell{cell[0] + 1, cell[1]} && trial(next).pes == trial(cell).pes;
      if ((is_smaller || leads_on) && takes_at_most(next, limit)) return next;
    }
    return std::nullopt;
  }

  const Candidates& candidates_;
  const Chip& chip_;
  std::map<Cell, Trial> trials_;
  int64_t budget_ = kBudget;
};

}  // namespace

TimedProgram search(const Candidates& candidates, const Chip& chip) {
  return Search(candidates, chip).run();
}

}  // namespace wafersim

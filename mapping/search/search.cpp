#include "mapping/search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "mapping/resources.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// How much longer a step may take if that saves PEs.
constexpr double kSlack = 1.05;
/// Sums, element-wise work and waiting keep a mapping at least this far above its bound.
constexpr double kNearestToBound = 1.35;
/// Rounding makes the table bumpy, so a climb looks this far past its last gain.
constexpr int kLookAhead = 3;
constexpr size_t kSecondStarts = 6;
/// Estimates leave out the holes between buffers. After so many programs that overflow for it, the
/// search gives up speed.
constexpr int kAttempts = 5;
/// The finalists together may have about this many instructions. Counting them, and not seconds,
/// keeps the choice the same on every host.
constexpr size_t kInstructionsToTime = 12'000;
constexpr size_t kMostFinalists = 4;

DoesNotFit out_of_sram(const Program& program, const MemoryUse& use, const Chip& chip) {
  const bool is_pipeline = program.execution == Execution::pipeline;
  const std::string& layer = program.dataflow.layers[use.peak_layer];
  return {fmt::format("layer {} needs {} bytes of SRAM on a PE {}, and a PE has {}", layer,
                      use.peak_bytes_per_pe,
                      is_pipeline ? "in a pipeline" : "with streamed weights", chip.pe.sram_bytes),
          {.layer = layer,
           .needed_bytes = use.peak_bytes_per_pe,
           .available_bytes = chip.pe.sram_bytes,
           .fix = "use more PEs, or PEs with more SRAM"}};
}

void require_fabric_resources(const Program& program, const Chip& chip) {
  if (const std::optional<DoesNotFit> lack = lack_of_fabric_resources(program, chip))
    throw DoesNotFit(*lack);
}

/// Some gains need two changes at once, such as more stages with smaller micro-batches.
std::vector<Candidates::Cell> diagonal_neighbours(const Candidates::Cell& cell,
                                                  const Candidates::Cell& size) {
  std::vector<Candidates::Cell> found;
  for (size_t a = 0; a < size.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      for (const auto& [along_a, along_b] : {std::pair(1, 1), {1, -1}, {-1, 1}, {-1, -1}}) {
        Candidates::Cell next = cell;
        next[a] += along_a;
        next[b] += along_b;
        if (std::min(next[a], next[b]) >= 0 && next[a] < size[a] && next[b] < size[b])
          found.push_back(next);
      }
    }
  }
  return found;
}

double cycles_of(const Estimate& estimate) { return estimate.cycles; }

int64_t sram_needed(const Program& program) { return memory_use(program).peak_bytes_per_pe; }

}  // namespace

Search::Search(Candidates& candidates, const Chip& chip)
    : candidates_(candidates), chip_(chip), budget_{chip.pe.sram_bytes} {}

const std::optional<Estimate>& Search::estimate(const Cell& cell) {
  const auto [known, is_new] = estimates_.try_emplace(cell);
  if (is_new && candidates_.least_cycles(cell) * kNearestToBound <= best_cycles_) {
    const std::optional<Estimate>& found = known->second = candidates_.estimate(cell, budget_);
    if (found && found->bytes <= budget_.bytes)
      best_cycles_ = std::min(best_cycles_, found->cycles);
  }
  return known->second;
}

bool Search::seems_to_fit(const Cell& cell) {
  const std::optional<Estimate>& found = estimate(cell);
  return found && found->bytes <= budget_.bytes;
}

void Search::set_budget(SramBudget budget) {
  budget_ = budget;
  estimates_.clear();
  best_cycles_ = kInfinity;
}

template <typename RankOf>
Search::Cell Search::climb(Cell cell, RankOf rank_of, bool goes_across) {
  const auto rank = [&](const Cell& each) {
    const std::optional<Estimate>& found = estimate(each);
    if (!found) return Rank{kInfinity, kInfinity};
    return Rank{std::max<int64_t>(found->bytes - budget_.bytes, 0), rank_of(*found)};
  };
  const Cell size = candidates_.size();
  for (Cell start; std::exchange(start, cell) != cell;) {
    for (size_t axis = 0; axis < size.size(); ++axis) {
      for (const int step : {1, -1}) {
        Cell next = cell;
        for (next[axis] += step; next[axis] >= 0 && next[axis] < size[axis] &&
                                 std::abs(next[axis] - cell[axis]) <= kLookAhead;
             next[axis] += step) {
          if (rank(next) < rank(cell)) cell = next;
        }
      }
    }
    if (!goes_across || cell != start) continue;
    for (const Cell& next : diagonal_neighbours(start, size)) {
      if (rank(next) < rank(cell)) cell = next;
    }
  }
  return cell;
}

Search::Cell Search::fastest() {
  std::vector<Cell> ends;
  for (const Cell& start : candidates_.starts()) {
    ends.push_back(climb(start, cycles_of));
  }
  return std::ranges::min(ends, {}, [&](const Cell& cell) {
    const std::optional<Estimate>& found = estimate(cell);
    return found ? Rank{std::max(found->bytes, budget_.bytes), found->cycles} : Rank{kInfinity, 0};
  });
}

/// A better peak often lies just beyond one of the cells that came close.
Search::Cell Search::polished(Cell cell) {
  cell = climb(cell, cycles_of, /*goes_across=*/true);
  if (!seems_to_fit(cell)) return cell;
  std::vector<Cell> peaks{cell};
  for (const Cell& near : runners_up(cell, kSecondStarts)) peaks.push_back(climb(near, cycles_of));
  return std::ranges::min(peaks, {},
                          [&](const Cell& peak) { return estimate(peak).value().cycles; });
}

Search::Cell Search::smallest_near(const Cell& fastest) {
  const double limit = estimate(fastest).value().cycles * kSlack;
  return climb(fastest, [&](const Estimate& found) {
    // Of two that are as small, the faster.
    return found.cycles <= limit ? static_cast<double>(found.pes) + found.cycles / (2 * limit)
                                 : kInfinity;
  });
}

std::vector<Search::Cell> Search::runners_up(const Cell& fastest, size_t count) {
  std::map<double, Cell> by_cycles;
  for (const auto& [cell, found] : estimates_) {
    if (found && found->bytes <= budget_.bytes) by_cycles.try_emplace(found->cycles, cell);
  }
  by_cycles.erase(estimate(fastest).value().cycles);
  std::vector<Cell> cells;
  for (const auto& [cycles, cell] : by_cycles) {
    if (cells.size() < count) cells.push_back(cell);
  }
  return cells;
}

double Search::estimated_cycles() {
  if (candidates_.hopeless()) return kInfinity;
  const Cell cell = fastest();
  return seems_to_fit(cell) ? estimate(cell).value().cycles : kInfinity;
}

TimedProgram Search::finish() {
  if (std::optional<Built> built = build_fastest())
    return choose_finalist(built->cell, std::move(built->program));
  return timed(last_resort(most_frugal()));
}

Program Search::first_that_fits() {
  if (std::optional<Built> built = build_fastest()) return std::move(built->program);
  const Cell cell = most_frugal();
  if (const auto& least = estimate(cell); least && is_far_too_large(least->bytes, chip_)) {
    throw DoesNotFit(fmt::format("a PE needs about {} bytes of SRAM", least->bytes),
                     {.needed_bytes = least->bytes, .available_bytes = chip_.pe.sram_bytes});
  }
  return last_resort(cell);
}

/// Nothing if SRAM is too short for speed.
std::optional<Search::Built> Search::build_fastest() {
  if (const std::optional<DoesNotFit> miss = candidates_.hopeless()) throw DoesNotFit(*miss);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Cell cell = polished(fastest());
    if (!seems_to_fit(cell)) break;
    Program program = candidates_.build(cell, budget_);
    const int64_t needed = sram_needed(program);
    if (needed <= chip_.pe.sram_bytes) {
      require_fabric_resources(program, chip_);
      return Built{cell, std::move(program)};
    }
    set_budget({estimate(cell).value().bytes * chip_.pe.sram_bytes / needed});
  }
  return std::nullopt;
}

TimedProgram Search::timed(Program program) const {
  StepTiming timing = time_by_stream(program, chip_);
  return {std::move(program), std::move(timing)};
}

TimedProgram Search::choose_finalist(const Cell& fastest, Program first) {
  const size_t affordable =
      std::min(kInstructionsToTime / first.code.instructions.size(), kMostFinalists);
  std::vector<Cell> cells = runners_up(fastest, std::max<size_t>(affordable, 2) - 2);
  const Cell smallest = smallest_near(fastest);
  // A large program is worth another look only for a real saving.
  const bool saves = estimate(smallest).value().pes * (affordable > 1 ? 1.0 : 1.25) <
                     estimate(fastest).value().pes;
  if (saves && std::ranges::count(cells, smallest) == 0) cells.push_back(smallest);

  std::vector<TimedProgram> finalists;
  finalists.push_back(timed(std::move(first)));
  for (const Cell& cell : cells) {
    Program program = candidates_.build(cell, budget_);
    if (sram_needed(program) <= chip_.pe.sram_bytes && !lack_of_fabric_resources(program, chip_)) {
      finalists.push_back(timed(std::move(program)));
    }
  }
  const double limit =
      static_cast<double>(
          std::ranges::min_element(finalists, {}, &TimedProgram::cycles)->cycles()) *
      kSlack;
  return std::move(*std::ranges::min_element(finalists, {}, [&](const TimedProgram& each) {
    return std::tuple(static_cast<double>(each.cycles()) > limit, each.program.pes_used(),
                      each.cycles());
  }));
}

/// The cell that needs the least SRAM. It does not depend on how much there is, so a chip with what
/// it needs will find it again.
Search::Cell Search::most_frugal() {
  set_budget({.bytes = 0, .is_frugal = true});
  return fastest();
}

Program Search::last_resort(const Cell& cell) {
  Program program = candidates_.build(cell, budget_);
  const MemoryUse use = memory_use(program);
  if (use.peak_bytes_per_pe > chip_.pe.sram_bytes) throw out_of_sram(program, use, chip_);
  require_fabric_resources(program, chip_);
  return program;
}

}  // namespace wafersim

#include "sim/local_routine.h"

#include <optional>

#include "sim/routine_account.h"

namespace wafersim {

Spent run_alone(const Code& code, std::span<const Loop> loops, const PeSpec& pe, bool skip_repeats,
                UnitTiming timing) {
  struct RoundStart {
    size_t loop;
    int64_t round;
    Spent spent;
  };
  Sequencer sequencer(code, loops, pe, {}, timing);
  std::optional<RoundStart> last;
  while (sequencer.issue()) {
    const Sequencer::Position at = sequencer.position();
    if (!skip_repeats || at.next != 0) continue;
    if (last && last->loop == at.loop && last->round + 1 == sequencer.round()) {
      const int64_t rounds = sequencer.rounds_alike(last->round);
      const auto times = static_cast<double>(rounds);
      const Spent spent = sequencer.spent();
      sequencer.skip_rounds(rounds, {(spent.arithmetic - last->spent.arithmetic) * times,
                                     (spent.setup - last->spent.setup) * times});
    }
    last = {at.loop, sequencer.round(), sequencer.spent()};
  }
  return sequencer.spent();
}

RoutineTiming time_local_routine(const Cell& cell, const Chip& chip, bool skip_repeats,
                                 UnitTiming timing) {
  RoutineAccount::Measured slowest;
  for (const TileClass& tiles : cell.classes) {
    const Spent spent =
        run_alone(cell.code(), tiles.loops, cell.spec_of(tiles, chip), skip_repeats, timing);
    const double cycles = spent.arithmetic + spent.setup;
    if (cycles <= slowest.cycles) continue;
    slowest = {.cycles = cycles, .busiest_spent = spent, .busiest_active_until = cycles};
  }
  return RoutineAccount(cell, chip).explain(slowest);
}

}  // namespace wafersim

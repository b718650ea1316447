#include "sim/stream/stream_engine.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "fabric/clock.h"
#include "sim/conductor/conductor.h"
#include "sim/deadlock.h"
#include "sim/local_routine.h"
#include "sim/routine_account.h"
#include "sim/stream/repeat_skipper.h"
#include "sim/stream/signature.h"

namespace wafersim {
namespace {

/// The SystemC module for the sampled tiles. It ticks in each cycle in which an event falls.
class SampledWafer final : public Clocked {
 public:
  SampledWafer(fluid::Network& network, const Cell& cell, const Chip& chip, bool skip_repeats)
      : network_(network), skipper_(network, cell, chip), skip_repeats_(skip_repeats) {}

  Cycle tick(Cycle now) override {
    for (;;) {
      const double event = network_.next_event();
      if (event == fluid::kNoLimit) return kNever;
      const double next = std::min(event, skipper_.next_snapshot());
      const auto cycle = static_cast<Cycle>(on_the_clock(next));
      if (cycle > now) return cycle;
      if (next < event) {
        skipper_.snapshot();
        continue;
      }
      const std::span<fluid::Tile* const> tiles = network_.run_event();
      if (skip_repeats_) skipper_.watch(tiles, event);
    }
  }

  double on_the_clock(double network_time) const {
    return network_time + skipper_.skipped_cycles();
  }

 private:
  fluid::Network& network_;
  fluid::RepeatSkipper skipper_;
  bool skip_repeats_;
};

RoutineTiming time_cell(const Cell& cell, const Chip& chip, StreamOptions options) {
  if (cell.routes.empty()) return time_local_routine(cell, chip, options.skip_repeats);
  const SampleMesh mesh(cell, chip, !options.representative_tiles);
  fluid::Network network(cell, chip, mesh);
  SampledWafer wafer(network, cell, chip, options.skip_repeats);
  Clock clock;
  clock.attach("sampled_wafer", wafer);
  clock.run();

  const std::vector<fluid::Tile>& tiles = network.tiles();
  if (!std::ranges::all_of(tiles, &fluid::Tile::finished)) {
    throw explain_deadlock(cell, network.waits());
  }
  const RoutineAccount account(cell, chip);
  const fluid::Tile& last = *std::ranges::max_element(tiles, {}, &fluid::Tile::active_until);
  const fluid::Tile& busiest = *std::ranges::find(
      tiles, account.busiest_tile(), [](const fluid::Tile& tile) { return tile.sequencer.tile(); });
  return account.explain({
      .cycles = wafer.on_the_clock(last.active_until),
      .flit_hops = account.flit_hops(),
      .busiest_spent = busiest.sequencer.spent(),
      .busiest_active_until = wafer.on_the_clock(busiest.active_until),
  });
}

}  // namespace

StepTiming time_by_stream(const Program& program, const Chip& chip, StreamOptions options) {
  std::vector<RoutineTiming> timings;
  timings.reserve(program.routines.size());
  std::unordered_map<std::string, size_t> first_alike;
  for (const Routine& routine : program.routines) {
    const Cell cell(program, routine);
    size_t first = timings.size();
    if (options.reuse_routines) {
      first = first_alike.try_emplace(signature_of(cell, chip), first).first->second;
    }
    timings.push_back(first < timings.size() ? timings[first] : time_cell(cell, chip, options));
  }
  return conduct(program, chip, timings);
}

double time_by_stream(const Routine& routine, const Program& program, const Chip& chip) {
  return static_cast<double>(time_cell(Cell(program, routine), chip, {}).cycles);
}

}  // namespace wafersim

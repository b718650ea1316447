#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "sim/cycle/fabric_run.h"
#include "sim/cycle/launches.h"
#include "sim/opcodes.h"
#include "sim/waves/signals.h"
#include "sim/waves/waves.h"

namespace wafersim {
namespace {

std::string step_comment() {
  std::string text =
      "wafersim waves, format_version 1. A nanosecond is one cycle. Launches lie end to end.\n"
      "Opcodes:";
  for (size_t i = 0; i < kOpcodeNames.size(); ++i) {
    text += fmt::format(" {} {}{}", i, kOpcodeNames[i], i + 1 < kOpcodeNames.size() ? ',' : '.');
  }
  return text;
}

/// Setting up a tile, beside a hop.
constexpr int64_t kEffortOfTile = 100;

class StepRecorder {
 public:
  StepRecorder(const Program& program, const Chip& chip, const WaveWindow& window, bool has_data)
      : program_(program), chip_(chip), window_(window), vcd_(step_comment(), window.first) {
    vcd_.enter_scope("chip");
    routine_ = vcd_.declare("routine", 32, VcdWriter::kUnknown);
    layer_ = vcd_.declare("layer", 32, VcdWriter::kUnknown);
    micro_batch_ = vcd_.declare("micro_batch", 32, VcdWriter::kUnknown);
    const RouterSignals::Style style{"colour", has_data, FabricRates(chip).link_cycles < 1};
    window.tiles.for_each_tile([&](Point tile) {
      vcd_.enter_scope(scope_of(tile));
      tiles_.push_back({tile, PeSignals(vcd_), RouterSignals(vcd_, style)});
      vcd_.leave_scope();
    });
    vcd_.leave_scope();
  }

  /// Returns whether there is room for more.
  bool run(const Launch& launch) {
    end_of_launch_ = start_;
    launch.for_each_cell([&](Point corner, const WorkplaceOf& workplace_of) {
      if (launch.replica == 0 && shows_any_of(launch.cell, corner)) {
        watch(launch.cell, corner, workplace_of);
      } else if (workplace_of && !is_cut_) {
        compute_cell(launch.cell, chip_, workplace_of, {});
      }
    });
    if (end_of_launch_ == start_) return !is_cut_;
    vcd_.set(routine_, start_, &launch.cell.routine - program_.routines.data());
    vcd_.set(layer_, start_, launch.cell.routine.layer);
    vcd_.set(micro_batch_, start_, launch.micro_batch);
    start_ = end_of_launch_;
    if (!is_cut_) vcd_.flush(start_);
    return !is_cut_;
  }

  Waves finish() && {
    const Cycle last = is_cut_ ? window_.last : start_ - 1;
    return {std::move(vcd_).finish(last), last, is_cut_};
  }

 private:
  struct Tile {
    Point place;
    PeSignals pe;
    RouterSignals router;
  };

  Rect area_of(const Cell& cell, Point corner) const {
    const int ports = program_.has_host_ports(cell.routine) ? 1 : 0;
    return {corner.x, corner.y, cell.grid.width, cell.grid.height + ports};
  }

  bool shows_any_of(const Cell& cell, Point corner) const {
    return area_of(cell, corner).overlaps(window_.tiles);
  }

  /// The cells of a launch run one after another here, and side by side in the waves.
  void watch(const Cell& cell, Point corner, const WorkplaceOf& workplace_of) {
    const Rect shown = area_of(cell, corner).intersection(window_.tiles).shifted(Point{} - corner);
    FabricRun run(cell, chip_, workplace_of, {});
    std::vector<std::pair<const Tile*, const Core*>> watched;
    for (const Tile& tile : tiles_) {
      if (!shown.contains(tile.place - corner)) continue;
      watched.emplace_back(&tile, run.core_at(tile.place - corner));
    }
    effort_ += kEffortOfTile * cell.grid.area();
    run.watch([&](Cycle now, Cycle next) {
      const Cycle cycle = start_ + now;
      if (!has_room_for(cycle, run.mesh().hops())) return kNever;
      const Snapshot routers = run.mesh().snapshot(shown, now);
      for (const auto& [tile, core] : watched) {
        const CoreState state = core == nullptr ? CoreState{} : core->state(now);
        tile->pe.show(vcd_, cycle, state);
        tile->router.show(vcd_, cycle, routers.at(tile->place - corner));
        next = std::min(next, state.changes_at);
      }
      end_of_launch_ = std::max(end_of_launch_, cycle + 1);
      return next;
    });
    effort_ += run.mesh().hops();
  }

  bool has_room_for(Cycle cycle, int64_t hops) {
    if (window_.most_effort && effort_ + hops > *window_.most_effort && !is_cut_) {
      window_.last = std::min(window_.last, cycle - 1);
    }
    is_cut_ |= cycle > window_.last;
    return cycle <= window_.last;
  }

  const Program& program_;
  const Chip& chip_;
  WaveWindow window_;
  VcdWriter vcd_;
  VcdWriter::Signal routine_;
  VcdWriter::Signal layer_;
  VcdWriter::Signal micro_batch_;
  std::vector<Tile> tiles_;
  Cycle start_ = 0;  ///< Of the present launch.
  Cycle end_of_launch_ = 0;
  int64_t effort_ = 0;
  bool is_cut_ = false;
};

}  // namespace

Waves record_step(const Program& program, const Chip& chip, const WaveWindow& window,
                  std::optional<StepInputs> inputs) {
  StepRecorder recorder(program, chip, window, inputs.has_value());
  const auto run = [&](const Launch& launch) { return recorder.run(launch); };
  if (inputs) {
    for_each_launch(program, inputs->values, inputs->key, run);
  } else {
    for_each_launch(program, run);
  }
  return std::move(recorder).finish();
}

}  // namespace wafersim

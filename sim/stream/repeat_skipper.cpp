#include "sim/stream/repeat_skipper.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wafersim::fluid {
namespace {

/// The longest period that is looked for, in rounds of the pacer.
constexpr size_t kLongestPeriod = 12;
/// With fewer rounds to go, a snapshot costs more than it could save.
constexpr int64_t kRoundsWorthSkipping = 4;
/// Events cluster on whole cycles, where rounding decides their order. A snapshot keeps clear.
constexpr double kSnapshotDelay = 0.3183;
/// In cycles or wavelets.
constexpr double kTolerance = 1e-3;

bool has_long_way_to_go(const Sequencer& sequencer) {
  return sequencer.rounds_alike(sequencer.round()) >= kRoundsWorthSkipping;
}

template <typename Visit>
void for_each_count(Network& network, Visit visit) {
  for (Wire& wire : network.wires()) {
    visit(wire.taken.count);
    for (Allowance* far : {&wire.arrived, &wire.freed}) {
      visit(far->seen.count);
      for (Allowance::Change& change : far->on_the_way) visit(change.meter.count);
    }
  }
  for (Tile& tile : network.tiles()) {
    for (Outlet& outlet : tile.outlets) visit(outlet.sent.count);
    for (Flow& flow : tile.flows) {
      visit(flow.in_end);
      visit(flow.out_end);
      if (tile.outlasts_rounds(flow)) visit(flow.left);
    }
  }
}

}  // namespace

void RepeatSkipper::watch(std::span<Tile* const> tiles, double now) {
  if (pacer_ != nullptr && pacer_->sequencer.position().loop != pacer_loop_) pacer_ = nullptr;
  for (const Tile* tile : tiles) {
    mean_pace_.watch(*tile, now);
    const Sequencer& sequencer = tile->sequencer;
    const int64_t rounds = sequencer.round() - rounds_at_pace_[tile - network_.tiles().data()];
    // A tile that has run ahead into a later loop stands still there, and makes a poor pacer.
    const bool takes_over = pacer_ == nullptr || (tile != pacer_ && rounds > kRoundsWorthSkipping);
    const bool paces = tile == pacer_ && rounds > 0;
    if (!(takes_over || paces) || !has_long_way_to_go(sequencer)) continue;
    if (takes_over) {
      pacer_ = tile;
      pacer_loop_ = sequencer.position().loop;
      history_.clear();
    }
    next_snapshot_ = paces ? now + kSnapshotDelay : kNoLimit;
    std::ranges::transform(network_.tiles(), rounds_at_pace_.begin(),
                           [](const Tile& each) { return each.sequencer.round(); });
  }
}

void RepeatSkipper::snapshot() {
  const double now = std::exchange(next_snapshot_, kNoLimit);
  network_.synchronize(now);
  history_.push_front(take(now));
  if (history_.size() > kLongestPeriod + 1) history_.pop_back();
  for (size_t earlier = 1; earlier < history_.size(); ++earlier) {
    const int64_t periods = periods_to_skip(earlier);
    if (periods > 0) return go_on_after(jump(history_[earlier], history_[0], periods), now);
  }
  if (const double cycles = mean_pace_.jump(); cycles > 0) go_on_after(cycles, now);
}

void RepeatSkipper::go_on_after(double cycles, double now) {
  for (Tile& tile : network_.tiles()) {
    if (tile.finished()) tile.active_until -= cycles;
  }
  skipped_cycles_ += cycles;
  history_.clear();
  mean_pace_.forget();
  pacer_ = nullptr;
  network_.reconsider(now);
}

RepeatSkipper::Snapshot RepeatSkipper::take(double now) {
  Snapshot shot{.time = now};
  const auto note = [&](auto... numbers) {
    (shot.structure.push_back(static_cast<int64_t>(numbers)), ...);
  };
  const auto note_far = [&](Allowance& far, const Meter& own) {
    const double slack = far.slack(own);
    note(far.on_the_way.size());
    shot.steady.push_back(far.seen.rate);
    for (const Allowance::Change& change : far.on_the_way) {
      shot.steady.insert(shot.steady.end(), {change.arrival - now, change.meter.rate});
    }
    shot.slacks.push_back({slack, std::exchange(far.least_slack, slack)});
  };

  for (Tile& tile : network_.tiles()) {
    const Sequencer::Position at = tile.sequencer.position();
    note(at.loop, at.next, at.waited, at.branched, tile.flows.size());
    shot.tiles.push_back({tile.sequencer.round(), tile.sequencer.spent()});
    for (const Flow& flow : tile.flows) {
      note(flow.job.instruction, flow.role);
      const double left = flow.left * flow.size();
      shot.steady.push_back(flow.rate * flow.size());
      if (tile.outlasts_rounds(flow)) {
        shot.slacks.push_back({left, left});
      } else {
        shot.steady.push_back(left);
      }
    }
    for (Wire* wire : tile.inlets) note_far(wire->arrived, wire->taken);
    for (const Outlet& outlet : tile.outlets) {
      for (Wire* wire : outlet.wires) note_far(wire->freed, outlet.sent);
    }
  }
  for_each_count(network_, [&](double count) { shot.counts.push_back(count); });
  return shot;
}

int64_t RepeatSkipper::periods_to_skip(size_t earlier) {
  const Snapshot& from = history_[earlier];
  const Snapshot& to = history_[0];
  const auto close = [](double a, double b) { return std::abs(a - b) <= kTolerance; };
  if (from.structure != to.structure || !std::ranges::equal(from.steady, to.steady, close))
    return 0;

  double periods = kNoLimit;
  for (size_t i = 0; i < to.tiles.size(); ++i) {
    const int64_t rounds = to.tiles[i].round - from.tiles[i].round;
    if (rounds == 0) continue;
    const int64_t whole = network_.tiles()[i].sequencer.rounds_alike(from.tiles[i].round) / rounds;
    periods = std::min(periods, static_cast<double>(whole));
  }
  for (size_t i = 0; i < to.slacks.size(); ++i) {
    if (close(from.slacks[i].level, to.slacks[i].level)) continue;
    double least = to.slacks[i].least;
    for (size_t shot = 1; shot < earlier; ++shot) {
      // A snapshot in between may have had other flows, and so another list.
      if (history_[shot].slacks.size() != to.slacks.size()) return 0;
      least = std::min(least, history_[shot].slacks[i].least);
    }
    if (least <= kTolerance) return 0;
    const double loss = from.slacks[i].level - to.slacks[i].level;
    if (loss > 0) periods = std::min(periods, std::ceil(least / loss) - 1);
  }
  return periods == kNoLimit ? 0 : static_cast<int64_t>(periods);
}

double RepeatSkipper::jump(const Snapshot& from, const Snapshot& to, int64_t periods) {
  const auto times = static_cast<double>(periods);
  size_t next = 0;
  for_each_count(network_, [&](double& count) {
    count += (to.counts[next] - from.counts[next]) * times;
    ++next;
  });
  for (size_t i = 0; i < to.tiles.size(); ++i) {
    const Progress& before = from.tiles[i];
    const Progress& after = to.tiles[i];
    Tile& tile = network_.tiles()[i];
    tile.sequencer.skip_rounds((after.round - before.round) * periods,
                               {(after.spent.arithmetic - before.spent.arithmetic) * times,
                                (after.spent.setup - before.spent.setup) * times});
  }
  return (to.time - from.time) * times;
}

}  // namespace wafersim::fluid

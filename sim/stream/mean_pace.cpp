#include "sim/stream/mean_pace.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pe/core/cost.h"

namespace wafersim::fluid {
namespace {

constexpr size_t kLeastRounds = 24;
/// How far the slowest tile's pace may differ between two thirds of its rounds.
constexpr double kMostWavering = 0.002;
/// How much faster another tile may be, as it fills a long queue or has nothing to do with that
/// one.
constexpr double kMostLead = 0.15;

/// The turns that a flow is for, if it outlasts the rounds; or else 1.
int64_t turns_carried(const Tile& tile, const Flow& flow) {
  if (flow.role == Flow::Role::main_alone || !tile.outlasts_rounds(flow)) return 1;
  return tile.sequencer.instruction(flow.job).turns_carried;
}

void leave_out(Flow& flow, double share) {
  flow.left -= share;
  flow.in_end -= share * flow.wavelets_in();
  flow.out_end -= share * flow.wavelets_out();
}

}  // namespace

bool MeanPace::Log::is_long() const { return starts.size() >= kLeastRounds; }

void MeanPace::watch(const Tile& tile, double now) {
  Log& log = logs_[&tile - network_.tiles().data()];
  const Sequencer& sequencer = tile.sequencer;
  if (log.loop != sequencer.position().loop) log = {.loop = sequencer.position().loop};
  if (!log.starts.empty() && log.starts.back().round == sequencer.round()) return;
  log.starts.push_back({sequencer.round(), now, sequencer.spent()});
}

void MeanPace::forget() {
  for (Log& log : logs_) log.starts.clear();
}

double MeanPace::jump() {
  const std::optional<double> period = steady_period();
  if (!period) return 0;
  const int64_t rounds = rounds_to_skip();
  if (rounds <= 0 || !wires_balance()) return 0;

  const auto skipped = static_cast<double>(rounds);
  for (Tile& tile : network_.tiles()) {
    for (Flow& flow : tile.flows) {
      const int64_t turns = turns_carried(tile, flow);
      if (turns > 1) leave_out(flow, skipped / static_cast<double>(turns));
    }
    const Log& log = log_of(tile);
    if (!log.is_long()) continue;
    const RoundStart& from = log.settled();
    const RoundStart& to = log.starts.back();
    const double times = skipped / static_cast<double>(to.round - from.round);
    tile.sequencer.skip_rounds(rounds, {(to.spent.arithmetic - from.spent.arithmetic) * times,
                                        (to.spent.setup - from.spent.setup) * times});
  }
  return *period * skipped;
}

std::optional<double> MeanPace::steady_period() const {
  const auto period = [](const RoundStart& from, const RoundStart& to) {
    return (to.time - from.time) / static_cast<double>(to.round - from.round);
  };
  double shortest = kNoLimit;
  double longest = 0;
  double wavering = kNoLimit;
  for (const Log& log : logs_) {
    if (!log.is_long()) continue;
    const double mean = period(log.settled(), log.starts.back());
    shortest = std::min(shortest, mean);
    if (mean <= longest) continue;
    longest = mean;
    const RoundStart& middle = log.starts[log.starts.size() * 2 / 3];
    wavering = std::abs(period(log.settled(), middle) - period(middle, log.starts.back())) / mean;
  }
  if (wavering > kMostWavering || shortest < longest * (1 - kMostLead)) return std::nullopt;
  return longest;
}

int64_t MeanPace::rounds_to_skip() const {
  int64_t rounds = std::numeric_limits<int64_t>::max();
  for (const Tile& tile : network_.tiles()) {
    const Log& log = log_of(tile);
    if (log.is_long()) rounds = std::min(rounds, tile.sequencer.rounds_alike(log.settled().round));
    for (const Flow& flow : tile.flows) {
      const int64_t turns = turns_carried(tile, flow);
      const bool is_of_the_loop = log.is_long() && !tile.outlasts_rounds(flow);
      if (turns > 1) {
        rounds = std::min(rounds, static_cast<int64_t>(flow.left * static_cast<double>(turns)) - 1);
      } else if (!is_of_the_loop && flow.rate > 0) {
        return 0;  // It goes at a pace of its own.
      }
    }
  }
  return rounds;
}

bool MeanPace::wires_balance() const {
  return std::ranges::all_of(network_.wires(), [&](const Wire& wire) {
    const std::vector<Tile>& tiles = network_.tiles();
    return wavelets_in_a_round(tiles[wire.writer], wire.route, &Instruction::stream_out) ==
           wavelets_in_a_round(tiles[wire.reader], wire.route, &Instruction::stream_in);
  });
}

double MeanPace::wavelets_in_a_round(const Tile& tile, int route, StreamOf stream_of) const {
  double wavelets = 0;
  const auto add = [&](int id) {
    const Instruction& instruction = cell_.code().instructions[id];
    const Operand* stream = (instruction.*stream_of)();
    if (stream == nullptr || stream->id != route) return;
    const Cost cost = cost_of(cell_.code(), instruction, cell_.spec_of(*tile.tiles, chip_));
    const bool is_in = stream == instruction.stream_in();
    wavelets += static_cast<double>(is_in ? cost.wavelets_in : cost.wavelets_out) /
                static_cast<double>(instruction.turns_carried * instruction.period);
  };
  if (const Log& log = log_of(tile); log.is_long()) {
    std::ranges::for_each(tile.tiles->loops[log.loop].body, add);
  }
  for (const Flow& flow : tile.flows) {
    if (turns_carried(tile, flow) > 1) add(flow.job.instruction);
  }
  return wavelets;
}

}  // namespace wafersim::fluid

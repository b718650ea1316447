#include "sim/step_account.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "fabric/bandwidth.h"
#include "sim/weight_store.h"

namespace wafersim {
namespace {

double total_of(const std::map<int, int64_t>& wavelets) {
  double total = 0;
  for (const auto& [route, count] : wavelets) total += static_cast<double>(count);
  return total;
}

}  // namespace

std::string_view name_of(Bottleneck bottleneck) {
  constexpr std::array<std::string_view, 6> kNames{"arithmetic", "setup",        "fabric",
                                                   "io",         "weight_store", "waiting"};
  return kNames[static_cast<int>(bottleneck)];
}

StepAccount::StepAccount(const Program& program, const Chip& chip)
    : store_cycles_(static_cast<double>(store_cycles(program.dataflow, program.store.before, chip) +
                                        store_cycles(program.dataflow, program.store.after, chip))),
      layer_cycles_(program.dataflow.layers.size()) {
  const FabricRates rates(chip);
  const std::vector<Tally> tallies = tally_classes(program, chip);
  double from_host = 0;
  double to_host = 0;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const Tally& tally = tallies[i];
    const Rect& area = program.classes[i].area;
    for (const auto& [route, wavelets] : tally.sent) {
      flit_hops_ += wavelets * area.area() * program.routes[route].links();
    }
    const double sent = total_of(tally.sent);
    const double received = total_of(tally.received);
    const double ramp_cycles = std::max(sent, received) * rates.link_cycles;
    if (program.is_host_port(area.first())) {
      from_host += sent * area.width;
      to_host += received * area.width;
      io_cycles_ = std::max(io_cycles_, ramp_cycles);
      continue;
    }
    ramp_cycles_ = std::max(ramp_cycles_, ramp_cycles);
    if (tally.arithmetic + tally.setup > pe_cycles_) {
      pe_cycles_ = tally.arithmetic + tally.setup;
      busiest_tile_ = area.first();
    }
    for (const auto& [layer, cycles] : tally.layer_cycles) {
      layer_cycles_[layer] = std::max(layer_cycles_[layer], cycles);
    }
  }
  // The last wavelet is on its way before the link is free again.
  io_cycles_ = std::max(io_cycles_, (std::max(from_host, to_host) - 1) * rates.host_cycles);
}

double StepAccount::least_cycles() const {
  return store_cycles_ + std::max({pe_cycles_, ramp_cycles_, io_cycles_});
}

StepTiming StepAccount::explain(const Measured& measured) const {
  constexpr double kRoundingNoise = 1e-3;
  const double cycles = std::ceil(measured.cycles - kRoundingNoise) + store_cycles_;
  const Spent& spent = measured.busiest_spent;
  const double working = spent.arithmetic + spent.setup;
  StepTiming timing{
      .cycles = static_cast<int64_t>(cycles),
      .flit_hops = measured.flit_hops,
      .busiest_pe = {.arithmetic = spent.arithmetic,
                     .setup = spent.setup,
                     .stalled = measured.busiest_active_until - working,
                     .idle = cycles - measured.busiest_active_until},
      .busiest_layer =
          static_cast<int>(std::ranges::max_element(layer_cycles_) - layer_cycles_.begin()),
      .layer_cycles = layer_cycles_,
  };

  // Waiting is the time that not even the busiest part of the wafer accounts for.
  const double waiting = measured.cycles - std::max({working, ramp_cycles_, io_cycles_});
  const std::array<std::pair<Bottleneck, double>, 5> causes{{
      {spent.arithmetic >= spent.setup ? Bottleneck::arithmetic : Bottleneck::setup, working},
      {Bottleneck::io, io_cycles_},
      // A ramp that carries little besides the host's stream is the host's limit, not its own.
      {Bottleneck::fabric, ramp_cycles_ > 1.1 * io_cycles_ ? ramp_cycles_ : 0},
      {Bottleneck::weight_store, store_cycles_},
      {Bottleneck::waiting, waiting},
  }};
  const auto& [cause, time] =
      *std::ranges::max_element(causes, {}, &std::pair<Bottleneck, double>::second);
  timing.bottleneck = cause;
  timing.bottleneck_share = std::min(time / cycles, 1.0);
  return timing;
}

}  // namespace wafersim

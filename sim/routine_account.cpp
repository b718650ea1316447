#include "sim/routine_account.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "sim/tally.h"

namespace wafersim {

RoutineAccount::RoutineAccount(const Cell& cell, const Chip& chip)
    : ports_(cell.program.has_hbm() ? Bottleneck::hbm : Bottleneck::io) {
  const FabricRates rates = cell.rates(chip);
  const std::vector<Tally> tallies = tally_classes(cell.program, cell.routine, chip);
  double from_host = 0;
  double to_host = 0;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const Tally& tally = tallies[i];
    const Rect& area = cell.classes[i].area;
    for (const auto& [route, wavelets] : tally.sent) {
      flit_hops_ += wavelets * area.area() * cell.routes[route].links();
    }
    const double sent = total_of(tally.sent);
    const double received = total_of(tally.received);
    const double ramp_cycles = std::max(sent, received) * rates.link_cycles;
    if (cell.is_host_port(area.first())) {
      from_host += sent * area.width;
      to_host += received * area.width;
      io_cycles_ = std::max(io_cycles_, ramp_cycles);
      continue;
    }
    ramp_cycles_ = std::max(ramp_cycles_, ramp_cycles);
    if (tally.arithmetic + tally.setup >= pe_cycles_) {
      pe_cycles_ = tally.arithmetic + tally.setup;
      busiest_tile_ = area.first();
    }
  }
  const double wavelets =
      rates.host_is_one_bus ? from_host + to_host : std::max(from_host, to_host);
  io_cycles_ = std::max(io_cycles_, wavelets * rates.host_cycles);
}

double RoutineAccount::least_cycles() const {
  return std::max({pe_cycles_, ramp_cycles_, io_cycles_});
}

RoutineTiming RoutineAccount::explain(const Measured& measured) const {
  constexpr double kRoundingNoise = 1e-3;
  const double cycles = std::ceil(measured.cycles - kRoundingNoise);
  const Spent& spent = measured.busiest_spent;
  const double working = spent.arithmetic + spent.setup;
  RoutineTiming timing{.cycles = static_cast<int64_t>(cycles),
                       .flit_hops = measured.flit_hops,
                       .busiest_pe = {.arithmetic = spent.arithmetic,
                                      .setup = spent.setup,
                                      .stalled = measured.busiest_active_until - working,
                                      .idle = cycles - measured.busiest_active_until}};

  // The largest demand binds for as long as it lasts. The others explain what they can of the rest.
  std::array<std::pair<double, Bottleneck>, 3> demands{{
      {working, Bottleneck::arithmetic},
      {io_cycles_, ports_},
      // A ramp that carries little besides the host's stream is the host's limit, not its own.
      {ramp_cycles_ > 1.1 * io_cycles_ ? ramp_cycles_ : 0, Bottleneck::fabric},
  }};
  std::ranges::sort(demands, std::greater<>());
  BoundCycles& bound = timing.bound;
  for (const auto& [demand, cause] : demands) {
    bound[cause] = std::clamp(cycles - bound.total(), 0.0, demand);
  }
  bound[Bottleneck::waiting] = std::max(cycles - bound.total(), 0.0);
  if (working > 0) {
    bound[Bottleneck::setup] = bound[Bottleneck::arithmetic] * spent.setup / working;
    bound[Bottleneck::arithmetic] -= bound[Bottleneck::setup];
  }
  return timing;
}

double least_cycles(const Program& program, const Chip& chip) {
  std::vector<double> zones(program.zones.size());
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    const double cycles = RoutineAccount(Cell(program, routine), chip).least_cycles();
    for (const int zone : routine.zones) {
      zones[zone] += cycles * static_cast<double>(program.micro_batches_of(sweep));
    }
  });
  return std::ranges::max(zones);
}

}  // namespace wafersim

#include "session/energy/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/area.h"

namespace wafersim {
namespace {

constexpr double kJoulesPerPj = 1e-12;

/// The supply that the clock needs, over the one for which the costs are given.
double relative_volts(const Chip& chip) {
  // Near the threshold a lower clock buys no more.
  constexpr double kLowest = 0.6;
  const EnergySpec& spec = chip.energy;
  const double more_ghz = (chip.clock_hz - spec.volts_at_hz) / 1e9;
  return std::max(1 + spec.volts_per_ghz * more_ghz / spec.volts, kLowest);
}

/// All that the host's link, HBM and the cluster's links could carry in a second, both ways.
double port_bytes_per_second(const Chip& chip) {
  const int neighbours = 2 * chip.cluster.dimensions;
  return 2 * chip.io.bytes_per_second + chip.hbm.bytes_per_second +
         neighbours * chip.cluster.link_bytes_per_second;
}

bool can_happen(Event event, const Chip& chip) {
  if (chip.fabric.router == RouterKind::packet) return event == Event::hop;
  const bool is_wafer = chip.pe.kind == PeKind::dataflow;
  switch (event) {
    case Event::matrix16:
    case Event::matrix32:
    case Event::cache_byte:
    case Event::hbm_byte: return !is_wafer;
    case Event::store_byte: return is_wafer;
    default: return true;
  }
}

/// What one of each event costs on this chip, with its tile's size and at its clock.
PerEvent joules_per_event(const Chip& chip) {
  const EnergySpec& pj = chip.energy;
  const double side_mm = std::sqrt(area_of(chip).tile.total());
  const int flit_bits =
      chip.fabric.router == RouterKind::packet ? chip.fabric.link_bits : 8 * kWaveletBytes;
  const double on_chip = kJoulesPerPj * std::pow(relative_volts(chip), 2);
  PerEvent joules;
  joules[Event::add16] = on_chip * pj.add16_pj;
  joules[Event::add32] = on_chip * pj.add32_pj;
  joules[Event::multiply16] = on_chip * pj.multiply16_pj;
  joules[Event::multiply32] = on_chip * pj.multiply32_pj;
  joules[Event::matrix16] = on_chip * pj.matrix16_pj;
  joules[Event::matrix32] = on_chip * pj.matrix32_pj;
  joules[Event::sram_byte] = on_chip * (pj.sram_pj_per_byte + pj.sram_pj_per_byte_mm * side_mm);
  joules[Event::hop] = on_chip * flit_bits * (pj.hop_pj_per_bit + pj.hop_pj_per_bit_mm * side_mm);
  joules[Event::cache_byte] = on_chip * pj.cache_pj_per_byte;
  joules[Event::hbm_byte] = kJoulesPerPj * pj.hbm_pj_per_byte;
  joules[Event::store_byte] = kJoulesPerPj * pj.store_pj_per_byte;
  joules[Event::host_byte] = kJoulesPerPj * pj.host_pj_per_byte;
  joules[Event::cluster_byte] = kJoulesPerPj * pj.cluster_pj_per_byte;
  return joules;
}

}  // namespace

std::vector<Energy::Part> idle_second(const Chip& chip) {
  const EnergySpec& spec = chip.energy;
  const double mm2 = area_of(chip).mm2;
  const double volts = relative_volts(chip);
  return {{"leakage", spec.leakage_watts_per_mm2 * mm2 * volts},
          {"clock", kJoulesPerPj * spec.clock_pj_per_mm2 * mm2 * chip.clock_hz * volts * volts},
          {"ports", kJoulesPerPj * spec.port_idle_pj_per_byte * port_bytes_per_second(chip)},
          {"system", spec.system_watts}};
}

Energy energy_of(std::span<const Consumer> consumers, const Chip& chip, int chips, double cycles) {
  Energy energy{.idle = idle_second(chip), .seconds = cycles / chip.clock_hz};
  for (Energy::Part& cause : energy.idle) {
    energy.idle_watts += cause.joules * chips;
    cause.joules *= chips * energy.seconds;
  }

  const PerEvent costs = joules_per_event(chip);
  for (size_t kind = 0; kind < kEventNames.size(); ++kind) {
    if (!can_happen(static_cast<Event>(kind), chip)) continue;
    double count = 0;
    for (const Consumer& consumer : consumers) count += consumer.events.values[kind];
    energy.events.push_back({kEventNames[kind], count * costs.values[kind], count});
  }

  double occupancy = 0;
  for (const Consumer& consumer : consumers) occupancy += consumer.occupancy;
  for (const auto& [events, own] : consumers) {
    const double idle = energy.idle_watts * energy.seconds * (own > 0 ? own / occupancy : 0);
    energy.joules += energy.joules_by_layer.emplace_back(
        std::inner_product(events.values.begin(), events.values.end(), costs.values.begin(), idle));
  }
  return energy;
}

}  // namespace wafersim

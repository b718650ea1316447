#include "mapping/search/probe.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "fabric/bandwidth.h"
#include "mapping/lower/primitive.h"
#include "mapping/plan/lines.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

double latency_of(const Route& route, const Chip& chip) {
  if (route.is_chain) {
    return (route.path[0].x != 0 ? route.sources.width : route.sources.height) *
           cycles_per_link(chip);
  }
  return static_cast<double>(route.links() * chip.fabric.hop_latency) + cycles_per_link(chip);
}

void add_routine(Effort& effort, const Routine& routine, const Program& program, const Chip& chip) {
  const FabricRates rates(chip);
  const std::vector<Tally> tallies = tally_classes(program, routine, chip);
  double busiest = 0;
  double host = 0;
  int64_t operations = 0;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const TileClass& tiles = routine.classes[i];
    const double wavelets = std::max(total_of(tallies[i].sent), total_of(tallies[i].received));
    busiest =
        std::max({busiest, wavelets * rates.link_cycles, tallies[i].arithmetic + tallies[i].setup});
    if (program.is_host_port(tiles)) {
      host += wavelets * tiles.area.width * routine.repeats.width * program.sharing.panels *
              rates.host_cycles;
    }
    operations = std::max(operations, operations_of(tiles, program.code));
  }
  effort.cycles += std::max(busiest, host);
  if (!routine.routes.empty())
    effort.cycles += cycles_to_launch(program.zones[0].area, program.execution, chip);
  for (const Route& route : routine.routes) effort.cycles += latency_of(route, chip);
  effort.operations += operations;
}

}  // namespace

double cycles_to_launch(const Rect& area, Execution execution, const Chip& chip) {
  const int barrier_hops = execution == Execution::pipeline ? 0 : area.width + area.height;
  return barrier_hops * chip.fabric.hop_latency + chip.fabric.route_switch_cycles;
}

double cycles_per_link(const Chip& chip) {
  return 2 * chip.fabric.ramp_latency + chip.fabric.hop_latency + chip.pe.result_latency;
}

Probe::Probe(const Groundwork& groundwork, const Chip& chip, int64_t scratch_bytes,
             Findings& findings)
    : groundwork_(groundwork),
      chip_(chip),
      scratch_bytes_(scratch_bytes),
      findings_(findings),
      kinds_(groundwork.first_alike.size()),
      situation_(findings.by_situation.end()) {
  for (const auto& [traits, first] : groundwork.first_with_traits)
    kinds_[first] = findings.kinds.try_emplace(traits, findings.kinds.size()).first->second;
  for (size_t id = 0; id < kinds_.size(); ++id) kinds_[id] = kinds_[groundwork.first_alike[id]];
  // The allocator keeps nearly all buffers that are read together out of one bank.
  chip_.pe.sram_banks = std::numeric_limits<int>::max();
}

const Effort& Probe::effort(int primitive, const Grain& grain, const Sharing& sharing) {
  const Situation situation{grain.area.width, grain.area.height, grain.samples, sharing.panels,
                            sharing.shares() > 1};
  if (situation_ == findings_.by_situation.end() || situation_->first != situation) {
    situation_ = findings_.by_situation.try_emplace(situation).first;
  }
  situation_->second.resize(findings_.kinds.size());
  const Effort*& known = situation_->second[kinds_[primitive]];
  if (known == nullptr) {
    known = &findings_.efforts.emplace_back(
        best_effort(groundwork_.first_alike[primitive], grain, sharing));
  }
  return *known;
}

Effort Probe::best_effort(int id, const Grain& grain, const Sharing& sharing) const {
  const Grain at_origin{{0, 0, grain.area.width, grain.area.height}, grain.samples};
  std::optional<Effort> best;
  for (const Spread& spread : groundwork_.spreads.work[id]) {
    const Effort effort = try_out(id, spread, at_origin, sharing);
    const auto rank = [&](const Effort& each) {
      return std::pair(std::max(each.scratch_bytes, 3 * scratch_bytes_), each.cycles);
    };
    if (!best || rank(effort) < rank(*best)) best = effort;
  }
  return best.value();
}

Effort Probe::try_out(int id, const Spread& spread, const Grain& grain,
                      const Sharing& sharing) const {
  Primitive primitive = groundwork_.dataflow.primitives[id];
  Assembler assembler(groundwork_.dataflow.tensors, {.execution = groundwork_.execution,
                                                     .grid = {grain.area.width, grain.area.height},
                                                     .sharing = sharing,
                                                     .zones = {{grain.area}},
                                                     .sweeps = {{}, {.over_samples = true}, {}}});
  ZoneTensors zone(assembler, groundwork_, grain);
  std::vector<int> homes;
  for (const Access& input : primitive.inputs) {
    if (!groundwork_.is_borrowed(input.tensor) && !zone.has(input.tensor))
      homes.push_back(zone.make_home(input.tensor));
  }
  const Slot slot{.sweep = groundwork_.timetable.has_samples(id) ? 1 : 0};
  lower_primitive(primitive, spread, zone, slot, {scratch_bytes_});
  for (const Access& output : primitive.outputs) {
    if (zone.has(output.tensor)) homes.push_back(zone.at_home(output.tensor, slot));
  }
  Program program = std::move(assembler).finish_without_colours();

  Effort effort{spread};
  for (int number = 0; number < std::ssize(program.code.buffers); ++number) {
    Buffer& buffer = program.code.buffers[number];
    buffer.address = int64_t{number} * kBankBytes;
    if (buffer.off_wafer || std::ranges::count(homes, number) > 0) continue;
    effort.scratch_bytes += block_elements(buffer.layout, buffer.shape) * buffer.format.bytes() *
                            (buffer.layout.is_split(Along::turn) ? 2 : 1);
  }
  for (int number = 0; number < program.sweeps[0].routines; ++number) {
    add_routine(effort, program.routines[number], program, chip_);
  }
  return effort;
}

int64_t peak_of(const std::vector<Stay>& stays, std::vector<int64_t> beside, const Grain& grain,
                const Groundwork& groundwork) {
  constexpr int64_t kAlignment = 8;
  std::vector<int64_t> bytes_of(groundwork.first_tensor_alike.size());
  std::vector<int64_t> change(beside.size() + 1);
  for (const Stay& stay : stays) {
    int64_t& bytes = bytes_of[groundwork.first_tensor_alike[stay.tensor]];
    if (bytes == 0) {
      const Tensor& tensor = groundwork.dataflow.tensors[stay.tensor];
      const Layout home =
          grain.layout_of(tensor.shape, groundwork.spreads.tensors[stay.tensor], tensor.batched);
      bytes = round_up(block_elements(home, tensor.shape) * tensor.format.bytes(), kAlignment);
    }
    change[stay.first] += bytes * stay.copies;
    change[stay.last + 1] -= bytes * stay.copies;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  std::ranges::transform(beside, change, beside.begin(), std::plus<>());
  return beside.empty() ? 0 : std::ranges::max(beside);
}

}  // namespace wafersim

#include "sim/conductor/launch_cost.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fabric/bandwidth.h"
#include "sim/conductor/cluster.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

constexpr int kTreeFanOut = 4;

/// For a signal between the middle of a routine's zones and their farthest corner.
double crossing_cycles(const Program& program, const Routine& routine, const Chip& chip) {
  Rect area;
  for (const int zone : routine.zones) area = area.hull(program.zones[zone].area);
  const int hops = area.width / 2 + area.height / 2;
  return hops * chip.fabric.hop_latency + 2 * chip.fabric.ramp_latency;
}

double tree_cycles(int systems, const Chip& chip) {
  int levels = 0;
  for (int reached = 1; reached < systems; reached *= kTreeFanOut) ++levels;
  return std::ceil(levels * chip.io.tree_level_seconds * chip.clock_hz);
}

/// Of the class that has the most.
int64_t code_bytes(const Program& program, const Routine& routine, const Chip& chip) {
  int64_t most = 0;
  for (const TileClass& tiles : routine.classes) {
    if (!program.is_host_port(tiles)) most = std::max(most, operations_of(tiles, program.code));
  }
  return most * chip.pe.instruction_bytes;
}

/// The code for a run of one layer's routines is multicast from the host before the first of them.
void add_arrivals_of_code(const Program& program, const Sweep& sweep, const Chip& chip,
                          std::vector<BoundCycles>& costs) {
  const FabricRates rates(chip);
  const double wavelet_cycles = std::max(rates.link_cycles, rates.host_cycles);
  const int end = sweep.first_routine + sweep.routines;
  for (int next = sweep.first_routine; next < end;) {
    const int first = next;
    int64_t bytes = 0;
    for (; next < end && program.routines[next].layer == program.routines[first].layer; ++next) {
      bytes += code_bytes(program, program.routines[next], chip);
    }
    const auto wavelets = static_cast<double>(ceil_div(bytes, kWaveletBytes));
    costs[first][Bottleneck::io] += std::ceil(wavelets * wavelet_cycles);
    costs[first][Bottleneck::waiting] += crossing_cycles(program, program.routines[first], chip);
  }
}

double exchange_cycles(const Routine& routine, Cluster& cluster, bool in_each_launch) {
  double cycles = 0;
  for (const Exchange& exchange : routine.exchanges) {
    if (exchange.in_each_launch != in_each_launch) continue;
    cycles += static_cast<double>(cluster.cycles_of(exchange));
  }
  return cycles;
}

/// Loads are asked for a turn ahead, so only the first load and the last store wait for HBM's
/// latency.
std::vector<BoundCycles> costs_of_kernels(const Program& program, const Chip& chip) {
  Cluster cluster(chip, program.sharing.systems);
  std::vector<BoundCycles> costs;
  for (const Routine& routine : program.routines) {
    BoundCycles& cost = costs.emplace_back();
    cost[Bottleneck::setup] = chip.pe.kernel_cycles + chip.fabric.route_switch_cycles;
    cost[Bottleneck::waiting] = 2 * chip.hbm.latency_cycles;
    cost[Bottleneck::cluster] = exchange_cycles(routine, cluster, /*in_each_launch=*/true);
  }
  return costs;
}

}  // namespace

std::vector<BoundCycles> launch_costs(const Program& program, const Chip& chip) {
  if (program.has_hbm()) return costs_of_kernels(program, chip);
  std::vector<BoundCycles> costs(program.routines.size());
  // A lone routine comes with the program, and nothing ever replaces its code or its routes.
  if (costs.size() == 1) return costs;

  for (size_t id = 0; id < costs.size(); ++id) {
    const Routine& routine = program.routines[id];
    if (routine.routes.empty()) continue;
    costs[id][Bottleneck::setup] = chip.fabric.route_switch_cycles;
    // A pipeline is driven by its data. A control wavelet behind the last of a colour switches each
    // router, and back-pressure holds whoever is early.
    if (program.execution == Execution::pipeline) continue;
    // Word that all tiles are done gathers in the middle, and the word to go spreads from there.
    costs[id][Bottleneck::waiting] = 2 * crossing_cycles(program, routine, chip);
    if (program.has_host_ports(routine)) {
      costs[id][Bottleneck::io] = tree_cycles(program.sharing.systems, chip);
    }
  }
  if (program.execution == Execution::weight_streaming) {
    for (const Sweep& sweep : program.sweeps) add_arrivals_of_code(program, sweep, chip, costs);
  }
  return costs;
}

std::vector<Cycle> first_waits(const Program& program, const Chip& chip) {
  std::vector<Cycle> waits(program.routines.size());
  if (program.has_hbm()) {
    Cluster cluster(chip, program.sharing.systems);
    std::ranges::transform(program.routines, waits.begin(), [&](const Routine& routine) {
      return whole_cycles(exchange_cycles(routine, cluster, /*in_each_launch=*/false));
    });
  }
  if (program.execution != Execution::weight_streaming) return waits;
  std::set<int> served;
  for (size_t id = 0; id < waits.size(); ++id) {
    program.for_each_host_buffer(program.routines[id], [&](const Buffer& buffer, bool is_written) {
      if (is_written || buffer.kind != MemoryKind::weights) return;
      if (served.insert(program.dataflow.tensors[buffer.tensor].layer).second) {
        waits[id] += whole_cycles(chip.io.store_layer_seconds * chip.clock_hz);
      }
    });
  }
  return waits;
}

int64_t launches_of(const Sweep& sweep, const Program& program) {
  if (!program.has_hbm()) return program.shares_of(sweep);
  return program.micro_batches_of(sweep) * program.sharing.replicas();
}

int tree_nodes(int systems) {
  const auto above = static_cast<int>(ceil_div(systems, kTreeFanOut));
  return systems == 1 ? 0 : above + tree_nodes(above);
}

double store_bytes_of(const Primitive& primitive, const Dataflow& dataflow) {
  double bytes = 0;
  for (const auto* operands : {&primitive.inputs, &primitive.outputs}) {
    for (const Access& access : *operands)
      bytes += static_cast<double>(dataflow.tensors[access.tensor].bytes());
  }
  return bytes;
}

double fed_bytes(const Tensor& tensor, int systems) {
  int64_t bytes = tensor.bytes();
  if (tensor.batched) bytes = bytes / tensor.shape[0] * ceil_div(tensor.shape[0], systems);
  return static_cast<double>(bytes);
}

double feed_cycles(const Program& program, const Chip& chip) {
  if (!program.has_hbm()) return 0;
  double in = 0;
  double out = 0;
  for (const Tensor& tensor : program.dataflow.tensors) {
    if (tensor.lifetime == Lifetime::input) in += fed_bytes(tensor, program.sharing.systems);
    if (tensor.lifetime == Lifetime::output) out += fed_bytes(tensor, program.sharing.systems);
  }
  return std::ceil(std::max(in, out) / chip.io.bytes_per_second * chip.clock_hz);
}

}  // namespace wafersim

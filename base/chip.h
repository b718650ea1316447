#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/numerics_spec.h"

namespace wafersim {

enum class RouterKind : uint8_t {
  colour,  ///< A wafer's: static routes, with a queue for each colour.
  packet,  ///< Wormhole switching in dimension order. Such a chip is a fabric and nothing else.
};

inline constexpr int kMostFabricSide = 16384;
inline constexpr int kMostVirtualChannels = 16;

/// The routers and their links: the keys under `fabric`. Latencies are in cycles. What a kind of
/// router does not use is 0.
struct FabricSpec {
  RouterKind router = RouterKind::colour;
  int width = 0;  ///< PEs that a program may use.
  int height = 0;
  int link_bits = 0;     ///< What a link or ramp carries in a cycle, each way; or a packet's flit.
  double link_duty = 0;  ///< The share of cycles in which a busy link carries anything.
  int colours = 0;
  int hop_latency = 0;   ///< From one router to the next.
  int ramp_latency = 0;  ///< Between a router and its core, each way.
  /// Wavelets a router holds for each colour, besides those on the wire; or the flits of one
  /// virtual channel.
  int buffer_flits = 0;
  int route_switch_cycles = 0;  ///< Giving a router's colours their next settings.

  int virtual_channels = 0;   ///< At each input of a packet router.
  int injection_latency = 0;  ///< From a source to its router.
  int ejection_latency = 0;   ///< From a router to its sink.
  int credit_latency = 0;     ///< From a flit leaving a buffer until the sender may use its place.
};

enum class PeKind : uint8_t {
  dataflow,  ///< A wafer's: a few lanes, driven by the wavelets that arrive.
  systolic,  ///< A core with systolic arrays beside its lanes.
  cube,      ///< A core with a unit that multiplies two small matrices in each cycle.
};

/// What stays in a systolic array's cells while the rest flows through.
enum class Stationary : uint8_t { weights, outputs, inputs };

/// The units that do a core's products. A dataflow PE has none.
struct MatrixUnitSpec {
  int count = 0;
  int rows = 0;
  int cols = 0;
  int depth = 0;         ///< Of a cube: the terms of each sum that it takes at once.
  int operand_bits = 0;  ///< The widest factors that it takes.
  /// Every product runs here as it is written. Otherwise its factors may change places, or it may
  /// run on the vector unit, whichever is fastest.
  bool takes_every_product = false;
  Stationary stationary = Stationary::weights;
  bool double_buffered = false;      ///< An array loads its next fold while it works on this one.
  int64_t operand_buffer_bytes = 0;  ///< Of a cube, for each factor.
  int64_t result_buffer_bytes = 0;
  double buffer_bytes_per_cycle = 0;  ///< Between each of those buffers and SRAM.
};

/// What does all the other arithmetic of a core with matrix units. A register has `PeSpec::lanes`
/// lanes in each sublane.
struct VectorUnitSpec {
  int sublanes = 0;
  int lane_bits = 0;     ///< A wider element takes several lanes, and a narrower one a whole lane.
  int lane_granule = 0;  ///< A row of a tensor is padded to a multiple of so many lanes.
  int alus = 0;          ///< Operations on whole registers in a cycle.
  int lane_reduction_cycles = 0;  ///< Between two registers that are reduced across their lanes.
};

/// A processing element: the keys under `pe`. What its kind does not use is 0.
struct PeSpec {
  PeKind kind = PeKind::dataflow;
  MatrixUnitSpec matrix;
  VectorUnitSpec vector;

  int64_t sram_bytes = 0;
  int64_t runtime_bytes = 0;      ///< SRAM that even an empty program takes.
  int64_t instruction_bytes = 0;  ///< One vector instruction with its descriptors.

  int lanes = 0;                ///< Of 16 bits in a dataflow PE, where a float32 result takes two.
  int float32_multipliers = 0;  ///< float32 products a cycle.
  int compare_lanes = 0;        ///< Maxima, comparisons and conversions a cycle.
  int divide_operations = 0;    ///< Multiply-adds that make a quotient or a square root.
  int transcendental_operations = 0;  ///< Multiply-adds that make exp, log, tanh or erf.

  int sram_banks = 0;  ///< That can be read at once; they take 16 bits each in turn.
  double sram_bytes_per_cycle =
      0;  ///< What a vector instruction sustains, reads and writes together.

  int result_latency = 0;      ///< From taking an operand to its result leaving the core.
  int dependent_cycles = 0;    ///< Between operations of which each needs the one before.
  int load_cycles = 0;         ///< From a scalar load to the use of its word.
  int issue_cycles = 0;        ///< Each operation whose descriptors are already loaded.
  int setup_cycles = 0;        ///< Loading the descriptors of an instruction on memory.
  int launch_cycles = 0;       ///< Starting an instruction on a background thread.
  int task_switch_cycles = 0;  ///< From the end of a background instruction to the task it frees.
  int data_task_cycles = 0;    ///< Starting the task that an arriving weight activates.
  int branch_cycles = 0;       ///< Going round a loop.
  int kernel_cycles = 0;       ///< Starting a routine on all the cores of a chip with HBM.

  int background_threads = 0;
  std::vector<int> input_queue_words;  ///< The depth of each queue.
  std::vector<int> output_queue_words;
};

/// What lies off the wafer: the keys under `io`.
struct IoSpec {
  double bytes_per_second = 0;        ///< All host ports together, each way.
  double store_bytes_per_second = 0;  ///< The weight store's memory, which bounds its updates.
  int64_t store_bytes = 0;            ///< The weight store's capacity.
  double store_layer_seconds = 0;     ///< Its fixed cost, in a step, of serving a layer's weights.
  double tree_level_seconds = 0;      ///< Through one node of the tree that joins several systems.
};

/// The memory that cores with matrix units stream from: the keys under `hbm`. A wafer has none.
struct HbmSpec {
  int64_t bytes = 0;
  double bytes_per_second = 0;  ///< Of the whole chip, reads and writes together.
  double duty = 1;              ///< The share of that which long transfers sustain.
  int latency_cycles = 0;
  int64_t cache_bytes = 0;  ///< Memory on the chip that all its cores share, if any.
  double cache_bytes_per_second = 0;
};

/// How such chips are joined: the keys under `cluster`.
struct ClusterSpec {
  int dimensions = 0;  ///< Of the torus; 1 is a ring.
  int most_chips = 0;
  double link_bytes_per_second = 0;  ///< To one neighbour, each way.
  double link_latency_seconds = 0;
};

/// What the parts of a chip take up: the keys under `area`. docs/energy.md has the model.
struct AreaSpec {
  double sram_um2_per_byte = 0;
  double lane_um2 = 0;
  double multiplier_um2 = 0;  ///< A dataflow PE's float32 multiplier, or a cell of a matrix unit.
  double control_um2 = 0;     ///< The rest of a PE.
  double link_um2_per_bit = 0;
  double buffer_um2_per_bit = 0;
  double fill = 1;  ///< The share of the die, less its periphery, that usable parts cover.
  double periphery_mm2 = 0;
};

/// What events and idling cost at `volts`: the keys under `energy`. A cost `_mm` is for each
/// millimetre of a tile's side, so it grows with the tile.
struct EnergySpec {
  double volts = 0;
  double volts_at_hz = 0;    ///< The clock that this voltage sustains.
  double volts_per_ghz = 0;  ///< What another clock adds to it, or takes from it.

  double add16_pj = 0;
  double add32_pj = 0;
  double multiply16_pj = 0;
  double multiply32_pj = 0;
  double matrix16_pj = 0;  ///< A multiply-add in a matrix unit.
  double matrix32_pj = 0;
  double sram_pj_per_byte = 0;
  double sram_pj_per_byte_mm = 0;
  double hop_pj_per_bit = 0;
  double hop_pj_per_bit_mm = 0;
  double cache_pj_per_byte = 0;

  double host_pj_per_byte = 0;
  double store_pj_per_byte = 0;
  double hbm_pj_per_byte = 0;
  double cluster_pj_per_byte = 0;

  double leakage_watts_per_mm2 = 0;
  double clock_pj_per_mm2 = 0;       ///< In each cycle.
  double port_idle_pj_per_byte = 0;  ///< For each byte that the chip's ports could carry.
  double system_watts = 0;           ///< Pumps, fans and whatever else is always on.
};

/// A hardware description, as a file in `configs/` gives it.
struct Chip {
  std::string name;
  double clock_hz = 0;
  FabricSpec fabric;
  PeSpec pe;
  IoSpec io;
  HbmSpec hbm;
  ClusterSpec cluster;
  AreaSpec area;
  EnergySpec energy;
  NumericsSpec numerics;
  std::vector<std::string> rules;  ///< The conversion rules that bind on this chip.
};

}  // namespace wafersim

#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/geometry.h"
#include "fabric/route.h"
#include "pe/code.h"
#include "sim/dataflow.h"

namespace wafersim {

enum class Execution : uint8_t {
  pipeline,
  weight_streaming,
  tiled,  ///< On a row of cores whose ports lead to HBM, where all tensors live.
};
std::string_view name_of(Execution execution);

/// Tiles that run the same code.
struct TileClass {
  Rect area;
  std::vector<Loop> loops;
};

/// A rectangle whose PEs go through their routines together: a stage of a pipeline, or all the
/// tiles that weights are streamed to.
struct Zone {
  Rect area;
  int64_t code_bytes = 0;  ///< At the start of SRAM, before any buffer.
};

/// Data that all the chips of a cluster pass round together, while their cores wait. An all-reduce
/// is one of each kind.
struct Exchange {
  enum class Kind : uint8_t {
    reduce_scatter,  ///< Each chip ends with its shard of the sums.
    all_gather,      ///< Each chip ends with the shards of all.
  };

  Kind kind = Kind::reduce_scatter;
  int64_t bytes = 0;            ///< Of the whole tensors.
  bool in_each_launch = false;  ///< Otherwise once in a step.
};

/// Tile code with routes of its own, which starts when its zones have finished all earlier work.
///
/// It is written for one cell of tiles and repeated over others, such as the rows of each sample or
/// the columns of each head. A repeat has the same classes and routes, shifted, and no wavelet
/// passes from one to another. So one cell gives the time of all.
struct Routine {
  std::vector<TileClass> classes;  ///< Of the first cell, and of any host ports below it.
  std::vector<Route> routes;       ///< Its instructions' streams number these.
  Size repeats{1, 1};              ///< With host ports, there is only one row of cells.
  Point pitch{1, 1};               ///< From one cell to the next.
  std::vector<int> zones;          ///< One, or two if it carries a tensor between them.
  int lag = 0;                     ///< In round r of its sweep it works on micro-batch r - lag.
  int layer = 0;
  /// Of the bytes that pass its ports, those that HBM serves and the chip's shared memory cannot.
  double hbm_share = 1;
  std::vector<Exchange> exchanges;

  /// Null if the tile has no code.
  const TileClass* class_of(Point tile) const;
  /// Holds the first cell's classes and routes.
  Rect bounds() const;
  /// From the first cell to the one in a column and row of cells.
  Point shift_to(Point cell) const { return {cell.x * pitch.x, cell.y * pitch.y}; }
};

/// Routines that each micro-batch goes through. Sums over the batch are whole only after their
/// sweep, so a step that needs one on the way, as batch normalization does, has several.
struct Sweep {
  std::vector<int> store;     ///< Primitives that the weight store runs first, off the wafer.
  bool over_samples = false;  ///< Otherwise its routines run once, on the first replica.
  int first_routine = 0;
  int routines = 0;
  bool over_shards = false;  ///< Its routines run once on each replica, on that one's shard.
};

/// What each chip of a cluster has only a shard of. Each choice includes those before it.
enum class Sharding : uint8_t { none, optimizer, gradients, weights };
std::string_view name_of(Sharding sharding);

/// How the batch is shared out. Share s has the samples from s * samples on, and is micro-batch
/// s / replicas() of replica s % replicas(). The last shares may be short or empty.
struct Sharing {
  int64_t samples = 1;
  int64_t micro_batches = 1;
  int panels = 1;   ///< Replicas side by side on a wafer, which share its link to the host.
  int systems = 1;  ///< Wafers, or chips.
  Sharding sharding = Sharding::none;

  int replicas() const { return panels * systems; }
  int64_t shares() const { return micro_batches * replicas(); }
};

/// The room that a tensor takes in each chip's HBM, during a range of routines.
struct HbmBlock {
  TensorId tensor = 0;
  int64_t bytes = 0;
  int first_routine = 0;
  int last_routine = 0;
};

/// One step of a workload, compiled: where every tensor lives, every route, each tile's code and
/// the order of every sum.
///
/// Its values are those of running everything in order: sweep by sweep, round by round, routine by
/// routine, and replica by replica. In time, zones and the weight store work side by side.
struct Program {
  Dataflow dataflow;
  Execution execution = Execution::pipeline;
  /// The bounding box of one replica's PEs, which lies against the wafer's south edge. The host's
  /// ports are the row of tiles beyond that edge.
  Size grid;
  Sharing sharing;
  bool recomputes = false;  ///< The backward pass repeats parts of the forward pass.
  bool spills = false;      ///< Some activations wait in the weight store.
  std::string reason;       ///< Why this execution was chosen, as a sentence for the user.
  Code code;
  std::vector<Zone> zones;
  std::vector<Routine> routines;
  std::vector<Sweep> sweeps;
  std::vector<HbmBlock> hbm;

  bool has_hbm() const { return execution == Execution::tiled; }
  bool is_host_port(Point tile) const { return tile.y == grid.height; }
  bool is_host_port(const TileClass& tiles) const { return is_host_port(tiles.area.first()); }
  bool has_host_ports(const Routine& routine) const;
  /// On one wafer.
  int64_t pes_used() const;
  /// For each layer, the zones that work for it; empty if there are none.
  std::vector<Rect> areas_of_layers() const;

  /// How often each replica that takes part launches the routines of a sweep.
  int64_t micro_batches_of(const Sweep& sweep) const {
    return sweep.over_samples ? sharing.micro_batches : 1;
  }
  int replicas_of(const Sweep& sweep) const {
    return sweep.over_samples || sweep.over_shards ? sharing.replicas() : 1;
  }
  int64_t shares_of(const Sweep& sweep) const {
    return micro_batches_of(sweep) * replicas_of(sweep);
  }

  /// Calls `visit(routine, sweep)`.
  template <typename Visit>
  void for_each_routine(Visit visit) const {
    for (const Sweep& sweep : sweeps) {
      for (int i = 0; i < sweep.routines; ++i) visit(routines[sweep.first_routine + i], sweep);
    }
  }

  /// Calls `visit(buffer, is_written)` for each operand in memory of a class's instructions.
  template <typename Visit>
  void for_each_buffer(const TileClass& tiles, Visit visit) const {
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        for (const Operand& input : code.instructions[id].inputs) {
          if (!input.is_stream()) visit(code.buffers[input.id], false);
        }
        for (const Operand& output : code.instructions[id].outputs) {
          if (!output.is_stream()) visit(code.buffers[output.id], true);
        }
      }
    }
  }
  /// Likewise for all the ports of a routine.
  template <typename Visit>
  void for_each_host_buffer(const Routine& routine, Visit visit) const {
    for (const TileClass& tiles : routine.classes) {
      if (is_host_port(tiles)) for_each_buffer(tiles, visit);
    }
  }
};

/// Prints layouts, tile code and routes.
void dump(const Program& program, std::ostream& out);

}  // namespace wafersim

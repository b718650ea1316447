#pragma once

#include <vector>

#include "sim/program.h"

/// The mapping for chips whose few cores work on tiles of the tensors in their HBM.
namespace wafersim::tiled {

/// When in a step each primitive runs, and whether the chips of a cluster share it out.
///
/// The sweeps are the timetable's, except that whatever no sample needs, such as the update, waits
/// until all samples are done. It then goes in stages, each of which ends with sums.
struct Schedule {
  /// With `in_shards`, each chip does its part of the work before and after the samples.
  Schedule(Dataflow source, bool in_shards);

  Dataflow dataflow;
  std::vector<Sweep> sweeps;     ///< Without routines.
  int first_late_sweep = 0;      ///< The one after the last samples.
  std::vector<int> order;        ///< The primitives, sweep by sweep, but for the moves.
  std::vector<int> sweep;        ///< For each primitive.
  std::vector<bool> is_sharded;  ///< For each primitive.
  /// For each tensor, the one whose bytes it is: in HBM, a move is only another view of its input.
  std::vector<TensorId> owner;
};

}  // namespace wafersim::tiled

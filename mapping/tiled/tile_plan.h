#pragma once

#include <vector>

#include "mapping/tiled/fusion.h"

namespace wafersim::tiled {

/// A fusion, and the part of it that one launch on one chip has.
struct Task {
  Task(const Dataflow& source, const Fusion& whole, const Sharing& sharing, int all_cores);

  const Tensor& tensor_of(const Fusion::Value& value) const {
    return dataflow.tensors[value.access.tensor];
  }
  const Primitive& primitive_of(int member) const {
    return dataflow.primitives[fusion.members[member].primitive];
  }

  const Dataflow& dataflow;
  const Fusion& fusion;
  Layout share;  ///< Of the frame, on the row of cores.
  Shape extents;
};

/// How the cores and their turns cut up a task.
struct Tiling {
  Shape cores;   ///< For each axis of the frame, those that share it.
  Shape limits;  ///< For each axis, the most that a tile has of it.
  /// The turns count through the inner axes first, and then through the others from the last; or
  /// with this, from the first. Whatever lacks the axes that change stays in the core.
  bool from_first_axis = false;

  auto operator<=>(const Tiling&) const = default;
};

/// What a core holds of one of a fusion's values.
struct Holding {
  Layout layout;
  int64_t elements = 0;
  int64_t period = 1;        ///< The turns for which it stays.
  bool accumulates = false;  ///< Its terms come in several turns.
  bool gathers = false;      ///< Other cores or launches have more of them, and HBM adds all up.
  bool is_rounded = false;   ///< Its sums need a float32 buffer of their own.
  Format format;             ///< In which it is loaded or stored.
  int64_t slots = 1;         ///< Two let the next tile come, or the last one go, meanwhile.

  int64_t slot_bytes() const { return round_up(elements * format.bytes(), kWaveletBytes); }
  int64_t sums_bytes() const { return is_rounded ? elements * kFloat32.bytes() : 0; }
};

/// The part of the shared memory that keeps what a routine reads again. Tensors stay in the rest.
inline int64_t rereading_bytes(const HbmSpec& hbm) { return hbm.cache_bytes / 8; }

/// Bytes that all the cores move in a launch.
struct BytesMoved {
  double through_ports = 0;
  double in_hbm = 0;  ///< Those that the memory which they share cannot serve.
};

/// All that follows from a tiling.
struct TilePlan {
  /// The task must outlive it.
  TilePlan(const Task& what, const Tiling& tiling);

  int64_t sram_bytes() const;
  /// A product runs in every turn, and what follows it only in that of a tile's last terms.
  int64_t period_of(int member) const { return member == 0 ? 1 : inner_turns; }
  /// Its operands' ids are the fusion's values.
  Instruction instruction_of(int member) const;
  /// The cast of a value's float32 sums. Both its operands' ids are that value.
  Instruction rounding_of(int value) const;
  /// `is_cached` says which tensors stay in the shared memory; it may be empty.
  BytesMoved traffic(const HbmSpec& hbm, const std::vector<bool>& is_cached = {}) const;
  /// From the demands on the cores and on the memory, and what cannot overlap them.
  double estimated_cycles(const Chip& chip) const;

  const Task& task;
  Layout work;  ///< Of the frame.
  int64_t cores = 1;
  int64_t turns = 1;
  int64_t inner_turns = 1;
  std::vector<Holding> holdings;  ///< For each value.
};

}  // namespace wafersim::tiled

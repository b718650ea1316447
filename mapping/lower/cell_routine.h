#pragma once

#include <array>
#include <optional>
#include <span>

#include "mapping/code/collectives.h"

namespace wafersim {

/// A routine's place in the step. Sweeps are numbered as in a Timetable.
struct Slot {
  int sweep = 0;
  int lag = 0;
  int layer = 0;

  bool has_samples() const { return sweep % 2 == 1; }
};

/// Takes a tensor along the rows or the columns, from one buffer to another. Either may be the
/// host's, or lie in the next zone. Across those lines, the source has what the target needs.
struct Transfer {
  int source = 0;
  int target = 0;
  Along line = Along::x;
  std::optional<Combine> how;  ///< Joins the source's parts, which are otherwise put side by side.
  bool over_shares = false;    ///< Likewise joins the shares of the batch, in the target.
  Format joins_format = kFloat32;
};

/// Writes a routine for the smallest cell of tiles that its transfers stay within.
class CellRoutine {
 public:
  /// The routine works on the tiles of `work`, a layout of `space`.
  CellRoutine(Assembler& assembler, Slot slot, const Layout& work, const Shape& space,
              std::span<const Transfer> transfers, int64_t turns = 1);

  /// Runs an instruction on the tiles of the work, in each turn.
  void compute(Instruction instruction, int lag = 0);

  /// The end of a transfer whose buffer has pieces runs in each turn. The other runs all through.
  void transfer(const Transfer& transfer, int lag = 0);
  /// Sums within the source first, in chains of chains, and sends only the totals.
  void reduce(const Transfer& transfer, ReduceAlgorithm algorithm);
  /// Sends weights from the host to the target's tiles, where each starts a task of the product
  /// that takes the returned operand. `axes` are those of its access.
  Operand stream_weights(int source, const Layout& pieces, const std::vector<int>& axes);
  /// Has neighbours exchange the edges of their blocks.
  void add_halo(const Transfer& transfer);

  /// The number of tiles that work along a line of the cell.
  int length(Along line) const { return length_along(tiles_, line); }
  size_t shared_digits(Along line) const { return digits_[index_of(line)].value_or(0); }

  void finish() && { std::move(writer_).finish(); }

 private:
  using Digits = std::array<std::optional<size_t>, 2>;  ///< Nothing where no transfer goes.

  static size_t index_of(Along line) { return static_cast<size_t>(line); }
  static Digits digits_for(const Assembler& assembler, std::span<const Transfer> transfers);
  Routine outline(Slot slot, const Layout& work, const Shape& space,
                  std::span<const Transfer> transfers) const;
  Rect tiles_of(const Layout& layout, const Shape& shape, Along line) const;
  Rect tiles_of(const Buffer& buffer, Along line) const;
  Layout lines_of(const Transfer& transfer, int end) const;
  Pace pace_of(const Layout& lines, bool has_pieces, int lag) const;
  void deliver(const Transfer& transfer, const Rect& senders, int lag);

  Assembler& assembler_;
  Digits digits_;
  Rect tiles_;
  int64_t turns_;
  RoutineWriter writer_;
  int before_;
  int loop_;
};

}  // namespace wafersim

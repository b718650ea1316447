#pragma once

#include <compare>
#include <vector>

#include "mapping/plan/timetable.h"
#include "sim/program.h"

namespace wafersim {

/// Which axes of a tensor or a space go across the PEs, on a rectangle of any size. The batch
/// always goes down the rows.
struct Spread {
  static constexpr int kNone = -1;

  int rows = kNone;     ///< Down the rows of each sample: its tokens, or the height of its image.
  int groups = kNone;   ///< Each index has columns of its own, as a head of attention has.
  int columns = kNone;  ///< Across the columns, or those of its group: the features.
  int spare_rows = kNone;  ///< The width of a small image, if it has several rows for each line.

  auto operator<=>(const Spread&) const = default;
  // Down a sample's rows, these are what `groups` and `columns` are across.
  int outer_rows() const { return spare_rows == kNone ? kNone : rows; }
  int inner_rows() const { return spare_rows == kNone ? rows : spare_rows; }
};

struct Spreads {
  std::vector<Spread> tensors;
  /// For each primitive, the ways to spread its space: a product can leave either factor, or its
  /// result, where it lies. For a move, that of its output.
  std::vector<std::vector<Spread>> work;
};

/// Follows the axes from tensor to tensor, so that each is made where its readers want it.
Spreads spreads_of(const Dataflow& dataflow, const Timetable& timetable, Execution execution);

/// The axis of `to` that counts through the same elements as this one of `from`, when the one shape
/// is read as the other; or Spread::kNone.
int same_axis_in(const Shape& to, const Shape& from, int axis);

}  // namespace wafersim

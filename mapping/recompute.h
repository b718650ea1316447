#pragma once

#include <compare>

#include "sim/dataflow.h"

namespace wafersim {

/// How many times the bytes that it keeps a cut must spare. In a transformer, short stretches are
/// the attention and the feed-forward part of a block, and long ones are whole blocks.
enum class Stretches : uint8_t { short_ones = 3, long_ones = 12 };

struct Recomputation {
  Stretches stretches = Stretches::short_ones;
  /// Of the stretches, from the first, that repeat everything. Later ones wait less for their
  /// gradients, so they keep the products with weights and repeat only the cheap work between.
  int percent = 100;

  auto operator<=>(const Recomputation&) const = default;
};

/// A training step that gives the same results, bit for bit, with less memory and more work.
///
/// The forward pass is cut into stretches where little is alive, such as at the residual stream of
/// a transformer. Of its batched temporaries, the backward pass reads only those that cross a cut
/// and those of the last stretch. The others are made again just before they are needed, by
/// primitives that are marked `is_repeat`, as new tensors at the end of the list.
///
/// The backward pass starts at the first primitive that writes a gradient. A dataflow without one,
/// or with a single stretch, stays as it is.
Dataflow with_recomputation(const Dataflow& dataflow, Recomputation how = {});

}  // namespace wafersim

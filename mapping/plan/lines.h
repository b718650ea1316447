#pragma once

#include <optional>
#include <vector>

#include "pe/layout.h"
#include "pe/tensor.h"

/// What it takes to get a tensor from one layout into another, a direction at a time.
namespace wafersim {

inline Along across(Along line) { return line == Along::x ? Along::y : Along::x; }

/// Whether, as far as one direction goes, every tile of `wanted` finds its block in `held`.
bool serves(const Layout& held, const Layout& wanted, Along line);
/// Whether `wanted` has the whole of an axis that `held` spreads along the line.
bool gathers(const Layout& held, const Layout& wanted, Along line);
/// Whether `wanted` only adds halos that lie within the blocks of the next tiles.
bool adds_near_halo(const Layout& held, const Layout& wanted, Along line);

/// How many of the slowest digits two layouts share. Nothing passes between their blocks.
size_t shared_digits(const Layout& a, const Layout& b, Along line);
/// Keeps only so many digits along a line.
Layout with_digits(Layout layout, Along line, size_t digits);
/// `held`, but along a line as `wanted` is, unless that splits an axis twice.
Layout moved_along(const Layout& held, const Layout& wanted, Along line);

/// The tiles along a line up to the last that has something: of all the line, or of each block of
/// the first so many digits.
int span_of(const Layout& layout, const Shape& shape, Along line, size_t digits = 0);
/// Leaves one of the tiles along a line that have the same block.
void keep_first_copy(Layout& layout, Along line);

/// Whether the tiles along a line of `work` have different terms of the same sums.
bool sums_along(const Layout& work, const Access& output, Along line);

inline int64_t block_elements(const Layout& layout, const Shape& shape) {
  return element_count(layout.block_shape(shape));
}

}  // namespace wafersim

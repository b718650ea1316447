#pragma once

#include <cstdint>
#include <span>

namespace wafersim {

// A matrix product is computed tile by tile. A tile's rows come from a panel of the left operand
// and its columns from a panel of the right one. A panel holds a few lines (rows or columns) of
// its operand, interleaved in the order in which their terms are summed.

/// The totals that fit in the registers of the present vector target.
struct ProductTile {
  int rows = 0;
  int columns = 0;
};
ProductTile product_tile();

/// The order of a sum of products. Each block is summed from zero, then added to the total.
struct SumOrder {
  int64_t terms = 0;
  int64_t block = 0;            ///< Terms in each block but the last.
  bool exact_products = false;  ///< If so, fusing a product with its sum changes nothing.
};

/// Packs a panel of `width` lines, which is a side of the tile. Term t of line l is
/// `operand[lines[l] + terms[t]]`. If there are fewer lines, the rest are zeros.
void pack_panel(const float* operand, std::span<const int64_t> lines,
                std::span<const int64_t> terms, int width, float* panel);

/// Writes a tile of totals, with its rows `stride` apart, exactly as multiply_add would give them.
void multiply_panels(const float* left, const float* right, const SumOrder& order, float* totals,
                     int64_t stride);

}  // namespace wafersim

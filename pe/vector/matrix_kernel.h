#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "pe/format.h"
#include "pe/vector/sum_step.h"

namespace wafersim {

// A matrix product is computed tile by tile. A tile's rows are read from the left operand where it
// lies, through tables of offsets. Its columns come from a panel of the right one. A panel holds a
// few lines (rows or columns) of an operand, interleaved in the order in which they are summed.

/// The totals that fit in the registers of the present vector target. They are stored row by row.
struct ProductTile {
  int rows = 0;
  int columns = 0;

  constexpr int size() const { return rows * columns; }
};

/// The tile that suits a product of so many columns.
ProductTile product_tile(int64_t columns);

/// Part of a matrix: term t of line l is `data[lines[l] + terms[t]]`.
struct MatrixPart {
  const float* data = nullptr;
  std::span<const int64_t> lines;
  std::span<const int64_t> terms;
};

/// At most `most` offsets, from the one at `first`.
inline std::span<const int64_t> part_of(std::span<const int64_t> offsets, size_t first,
                                        size_t most) {
  return offsets.subspan(first, std::min(most, offsets.size() - first));
}

/// Panels, each of which starts `stride` after the one before.
template <typename T>
struct Panels {
  T* data = nullptr;
  int64_t stride = 0;
};

/// Packs panels of `width` lines, which is a side of a tile. Zeros fill the last.
void pack_panels(const MatrixPart& part, int width, Panels<float> panels);

/// Some steps of the sums of some tiles.
struct ProductSteps {
  std::span<const SumStep> steps;
  Format sum_format = kFloat32;
  bool rounds_joins = false;
  bool exact_products = false;  ///< If so, fusing a product with its sum changes nothing.
};

/// The stacks of unfinished sums of some tiles, which lie one after another at each height.
struct TileStacks {
  float* next = nullptr;  ///< The first tile's first free place. It is aligned.
  int64_t stride = 0;     ///< From one height to the next.
};

/// Takes the steps, exactly as multiply_add would, on enough rows of tiles for the lines of `left`,
/// each `across` tiles wide. Zeros fill the last.
void multiply_tiles(ProductTile tile, int64_t across, const MatrixPart& left,
                    Panels<const float> right, const ProductSteps& steps, TileStacks stacks);

/// Writes those tiles out: element (r, c) goes to `output[rows[r] + columns[c]]`.
void store_tiles(ProductTile tile, const float* totals, std::span<const int64_t> rows,
                 std::span<const int64_t> columns, float* output);

}  // namespace wafersim

#include "pe/vector/matrix_kernel.h"

#include <algorithm>
#include <cstring>

#include "base/shape.h"
#include "pe/vector/compiled_targets.h"
#include "pe/vector/short_runs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pe/vector/matrix_kernel.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "pe/vector/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

// 12 sums, 2 vectors of the right panel, 1 value of the left and 1 product fill 16 registers.
constexpr ProductTile kWide{6, 2 * kLanes};
// 8 sums hide the latency of an addition, and more rows would run out of address registers.
constexpr ProductTile kNarrow{8, kLanes};

/// The right panels come from the second-level cache.
constexpr int kTermsAhead = 8;
constexpr int kFloatsInCacheLine = 16;
/// AVX-512 has 32 registers.
constexpr bool kHoldsTwoTiles = HWY_TARGET <= HWY_AVX3;

ProductTile tile_for(int64_t columns) { return columns > kNarrow.columns ? kWide : kNarrow; }

HWY_INLINE bool side_by_side(std::span<const int64_t> offsets) {
  for (size_t i = 1; i < offsets.size(); ++i) {
    if (offsets[i] != offsets[i - 1] + 1) return false;
  }
  return true;
}

template <int kWidth>
HWY_INLINE void pack_panel(const MatrixPart& part, float* HWY_RESTRICT panel) {
  const auto [data, lines, terms] = part;
  if (lines.size() < kWidth) {
    const bool adjoin = side_by_side(lines);
    for (const int64_t term : terms) {
      std::memset(panel, 0, kWidth * sizeof(float));
      if (adjoin) {
        copy_run(data + lines[0] + term, std::ssize(lines), panel);
      } else {
        for (size_t line = 0; line < lines.size(); ++line) panel[line] = data[lines[line] + term];
      }
      panel += kWidth;
    }
  } else if (side_by_side(lines)) {
    for (const int64_t term : terms) {
      std::memcpy(panel, data + lines[0] + term, kWidth * sizeof(float));
      panel += kWidth;
    }
  } else {
    for (const int64_t term : terms) {
      WAFERSIM_UNROLLED
      for (int line = 0; line < kWidth; ++line) *panel++ = data[lines[line] + term];
    }
  }
}

template <int kWidth>
void pack_lines(const MatrixPart& part, Panels<float> panels) {
  // Neighbouring panels share cache lines, which a long stretch of terms would push out.
  constexpr size_t kStretch = 32;
  for (size_t term = 0; term < part.terms.size(); term += kStretch) {
    float* panel = panels.data + term * kWidth;
    for (size_t line = 0; line < part.lines.size(); line += kWidth, panel += panels.stride) {
      pack_panel<kWidth>(
          {part.data, part_of(part.lines, line, kWidth), part_of(part.terms, term, kStretch)},
          panel);
    }
  }
}

void pack(const MatrixPart& part, int width, Panels<float> panels) {
  if (width == kWide.rows) return pack_lines<kWide.rows>(part, panels);
  if (width == kWide.columns) return pack_lines<kWide.columns>(part, panels);
  if (width == kNarrow.rows) return pack_lines<kNarrow.rows>(part, panels);
  pack_lines<kNarrow.columns>(part, panels);
}

/// The running sums of a tile, in registers.
template <ProductTile kTile>
struct TileSums {
  Floats sums[kTile.rows][kTile.columns / kLanes];

  /// Calls `visit(sum, row, column)` on each vector.
  template <typename Visit>
  HWY_INLINE void for_each(Visit visit) {
    WAFERSIM_UNROLLED
    for (int row = 0; row < kTile.rows; ++row) {
      WAFERSIM_UNROLLED
      for (int i = 0; i < kTile.columns / kLanes; ++i) visit(sums[row][i], row, i * kLanes);
    }
  }

  /// Calls `visit(sum, place)` on each vector and its place in a stored tile.
  template <typename Visit>
  HWY_INLINE void beside(float* tile, Visit visit) {
    for_each([&](Floats& sum, int row, int column)
                 HWY_ATTR { visit(sum, tile + row * kTile.columns + column); });
  }
};

/// Goes through the terms of one tile, in their order.
template <ProductTile kTile, bool kFused, typename Round>
struct TileTerms {
  const float* rows[kTile.rows];
  const int64_t* term;
  const float* right;
  Round round;

  /// Starts new sums with the next `count` terms.
  HWY_INLINE void start(TileSums<kTile>& tile, int64_t count) {
    // Not adding the first product to +0 changes only the sign of a zero.
    tile.for_each([&](Floats& sum, int row, int column) HWY_ATTR {
      sum = round(all(rows[row][*term]) * hn::Load(kFloats, right + column));
    });
    advance();
    add_to(tile, count - 1);
  }

  HWY_INLINE void add_to(TileSums<kTile>& tile, int64_t count) {
    for (const int64_t* const end = term + count; term != end; advance()) {
      tile.for_each([&](Floats& sum, int row, int column) HWY_ATTR {
        const Floats a = all(rows[row][*term]);
        const Floats b = hn::Load(kFloats, right + column);
        sum = round(kFused ? hn::MulAdd(a, b, sum) : sum + a * b);
      });
    }
  }

  HWY_INLINE void advance() {
    WAFERSIM_UNROLLED
    for (int column = 0; column < kTile.columns; column += kFloatsInCacheLine) {
      hwy::Prefetch(right + kTermsAhead * kTile.columns + column);
    }
    ++term;
    right += kTile.columns;
  }
};

/// Returns the top of the stack.
template <ProductTile kTile, bool kFused, typename Round>
HWY_NOINLINE float* take_steps(const MatrixPart& left, const float* right,
                               const ProductSteps& steps, TileStacks stack, Round round) {
  TileTerms<kTile, kFused, Round> terms{{}, left.terms.data(), right, round};
  WAFERSIM_UNROLLED
  for (size_t row = 0; row < kTile.rows; ++row) {
    terms.rows[row] = left.data + left.lines[row < left.lines.size() ? row : 0];
  }
  float* top = stack.next - stack.stride;

  TileSums<kTile> tile;
  const bool rounds_joins = steps.rounds_joins;
  const auto finish_join = [&]() HWY_ATTR {
    if (rounds_joins) tile.for_each([&](Floats& sum, int, int) HWY_ATTR { sum = round(sum); });
  };
  for (auto step = steps.steps.begin(), end = steps.steps.end(); step != end;) {
    if (step->resumes) {
      tile.beside(top, [](Floats& sum, float* at) HWY_ATTR { sum = hn::Load(kFloats, at); });
      terms.add_to(tile, step->terms);
    } else {
      terms.start(tile, step->terms);
      top += stack.stride;
    }
    for (int join = 0; join < step->joins; ++join) {
      top -= stack.stride;
      tile.beside(top, [](Floats& sum, float* at) HWY_ATTR { sum = hn::Load(kFloats, at) + sum; });
      finish_join();
    }
    // Along a chain of blocks, the totals need not leave the registers.
    for (++step; kHoldsTwoTiles && step != end && step->joins == 1 && !step->resumes; ++step) {
      TileSums<kTile> block;
      terms.start(block, step->terms);
      tile.for_each([&](Floats& sum, int row, int column)
                        HWY_ATTR { sum += block.sums[row][column / kLanes]; });
      finish_join();
    }
    tile.beside(top, [](Floats& sum, float* at) HWY_ATTR { hn::Store(sum, kFloats, at); });
  }
  return top;
}

template <ProductTile kTile, bool kFused, typename Round>
void multiply_each_tile(int64_t across, const MatrixPart& left, Panels<const float> right,
                        const ProductSteps& steps, TileStacks stacks, Round round) {
  for (size_t row = 0; row < left.lines.size(); row += kTile.rows) {
    const MatrixPart rows{left.data, part_of(left.lines, row, kTile.rows), left.terms};
    for (int64_t i = 0; i < across; ++i, stacks.next += kTile.size()) {
      float* const top =
          take_steps<kTile, kFused>(rows, right.data + i * right.stride, steps, stacks, round);
      // The sign of a zero never reaches a number, so it is enough to clear it here.
      WAFERSIM_UNROLLED
      for (int at = 0; at < kTile.rows * kTile.columns; at += kLanes) {
        hn::Store(hn::Load(kFloats, top + at) + all(0), kFloats, top + at);
      }
      std::fill(top + rows.lines.size() * kTile.columns, top + kTile.size(), 0.0f);
    }
  }
}

template <ProductTile kTile>
void multiply_in(int64_t across, const MatrixPart& left, Panels<const float> right,
                 const ProductSteps& steps, TileStacks stacks) {
  with_rounding(steps.sum_format, [&]<typename Round>(Round round) HWY_ATTR {
    const auto each = steps.exact_products ? multiply_each_tile<kTile, true, Round>
                                           : multiply_each_tile<kTile, false, Round>;
    each(across, left, right, steps, stacks, round);
  });
}

void multiply(ProductTile tile, int64_t across, const MatrixPart& left, Panels<const float> right,
              const ProductSteps& steps, TileStacks stacks) {
  (tile.rows == kWide.rows ? multiply_in<kWide> : multiply_in<kNarrow>)(across, left, right, steps,
                                                                        stacks);
}

template <ProductTile kTile>
void store_each_row(const float* totals, std::span<const int64_t> rows,
                    std::span<const int64_t> columns, float* output) {
  const bool adjoin = side_by_side(columns);
  const int64_t width = std::ssize(columns);
  const int64_t row_of_tiles = kTile.rows * round_up(width, kTile.columns);
  for (size_t row = 0; row < rows.size(); ++row) {
    const float* from = totals + row / kTile.rows * row_of_tiles + row % kTile.rows * kTile.columns;
    float* const to = output + rows[row];
    int64_t first = 0;
    for (; adjoin && first + kTile.columns <= width; first += kTile.columns, from += kTile.size()) {
      WAFERSIM_UNROLLED
      for (int i = 0; i < kTile.columns; i += kLanes) {
        hn::StoreU(hn::Load(kFloats, from + i), kFloats, to + columns[first] + i);
      }
    }
    for (; first < width; first += kTile.columns, from += kTile.size()) {
      const int64_t count = std::min<int64_t>(kTile.columns, width - first);
      if (adjoin) {
        copy_run(from, count, to + columns[first]);
      } else {
        for (int64_t i = 0; i < count; ++i) to[columns[first + i]] = from[i];
      }
    }
  }
}

void store(ProductTile tile, const float* totals, std::span<const int64_t> rows,
           std::span<const int64_t> columns, float* output) {
  (tile.rows == kWide.rows ? store_each_row<kWide> : store_each_row<kNarrow>)(totals, rows, columns,
                                                                              output);
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(tile_for);
HWY_EXPORT(pack);
HWY_EXPORT(multiply);
HWY_EXPORT(store);

ProductTile product_tile(int64_t columns) { return HWY_DYNAMIC_DISPATCH(tile_for)(columns); }

void pack_panels(const MatrixPart& part, int width, Panels<float> panels) {
  HWY_DYNAMIC_DISPATCH(pack)(part, width, panels);
}

void multiply_tiles(ProductTile tile, int64_t across, const MatrixPart& left,
                    Panels<const float> right, const ProductSteps& steps, TileStacks stacks) {
  HWY_DYNAMIC_DISPATCH(multiply)(tile, across, left, right, steps, stacks);
}

void store_tiles(ProductTile tile, const float* totals, std::span<const int64_t> rows,
                 std::span<const int64_t> columns, float* output) {
  HWY_DYNAMIC_DISPATCH(store)(tile, totals, rows, columns, output);
}

}  // namespace wafersim
#endif

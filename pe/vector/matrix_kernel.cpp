#include "pe/vector/matrix_kernel.h"

#include <algorithm>
#include <cstring>

#include "pe/vector/compiled_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pe/vector/matrix_kernel.cpp"
#include <hwy/foreach_target.h>

#include "pe/vector/functions-inl.h"

// The loops over a tile must be unrolled, or its sums would not stay in registers.
#define WAFERSIM_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace wafersim::HWY_NAMESPACE {
namespace {

// 12 sums, 2 vectors of the right panel, 1 value of the left and 1 product fill 16 registers.
constexpr int kRows = 6;
constexpr int kVectors = 2;
constexpr int kColumns = kVectors * kLanes;

ProductTile tile() { return {kRows, kColumns}; }

template <int kWidth>
void pack_lines(const float* operand, std::span<const int64_t> lines,
                std::span<const int64_t> terms, float* HWY_RESTRICT panel) {
  const bool full = lines.size() == kWidth;
  const auto gap = [](int64_t line, int64_t next) { return next != line + 1; };
  if (full && std::ranges::adjacent_find(lines, gap) == lines.end()) {
    const float* const first = operand + lines[0];
    for (const int64_t term : terms) {
      std::memcpy(panel, first + term, kWidth * sizeof(float));
      panel += kWidth;
    }
  } else if (full) {
    for (const int64_t term : terms) {
      WAFERSIM_UNROLLED
      for (int line = 0; line < kWidth; ++line) *panel++ = operand[lines[line] + term];
    }
  } else {
    for (const int64_t term : terms) {
      std::memset(panel, 0, kWidth * sizeof(float));
      for (size_t line = 0; line < lines.size(); ++line) panel[line] = operand[lines[line] + term];
      panel += kWidth;
    }
  }
}

void pack(const float* operand, std::span<const int64_t> lines, std::span<const int64_t> terms,
          int width, float* panel) {
  (width == kRows ? pack_lines<kRows> : pack_lines<kColumns>)(operand, lines, terms, panel);
}

/// The sums of one block, in registers.
struct BlockSums {
  Floats sums[kRows][kVectors];

  /// Calls `visit(sum, row, column)` on each vector.
  template <typename Visit>
  HWY_INLINE void for_each(Visit visit) {
    WAFERSIM_UNROLLED
    for (int row = 0; row < kRows; ++row) {
      WAFERSIM_UNROLLED
      for (int i = 0; i < kVectors; ++i) visit(sums[row][i], row, i * kLanes);
    }
  }
};

template <bool kFused>
void multiply_in_blocks(const float* left, const float* right, SumOrder order, float* totals,
                        int64_t stride) {
  HWY_ALIGN float running[kRows][kColumns] = {};
  BlockSums block;
  for (int64_t remaining = order.terms; remaining > 0; remaining -= order.block) {
    const float* const end = left + std::min(order.block, remaining) * kRows;
    // Not adding the first product to +0 can leave a sum at -0, but the total starts from +0.
    block.for_each([&](Floats& sum, int row, int column)
                       HWY_ATTR { sum = all(left[row]) * hn::LoadU(kFloats, right + column); });
    for (left += kRows, right += kColumns; left != end; left += kRows, right += kColumns) {
      block.for_each([&](Floats& sum, int row, int column) HWY_ATTR {
        const Floats a = all(left[row]);
        const Floats b = hn::LoadU(kFloats, right + column);
        sum = kFused ? hn::MulAdd(a, b, sum) : sum + a * b;
      });
    }
    block.for_each([&](Floats& sum, int row, int column) HWY_ATTR {
      float* const total = &running[row][column];
      hn::Store(hn::Load(kFloats, total) + sum, kFloats, total);
    });
  }
  for (int row = 0; row < kRows; ++row) {
    std::memcpy(totals + row * stride, running[row], sizeof running[row]);
  }
}

void multiply(const float* left, const float* right, SumOrder order, float* totals,
              int64_t stride) {
  // Blocks of one term are the same sum as a single block, which is faster.
  if (order.block == 1) order.block = order.terms;
  const auto kernel = order.exact_products ? multiply_in_blocks<true> : multiply_in_blocks<false>;
  kernel(left, right, order, totals, stride);
}

}  // namespace
}  // namespace wafersim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wafersim {

HWY_EXPORT(tile);
HWY_EXPORT(pack);
HWY_EXPORT(multiply);

ProductTile product_tile() { return HWY_DYNAMIC_DISPATCH(tile)(); }

void pack_panel(const float* operand, std::span<const int64_t> lines,
                std::span<const int64_t> terms, int width, float* panel) {
  HWY_DYNAMIC_DISPATCH(pack)(operand, lines, terms, width, panel);
}

void multiply_panels(const float* left, const float* right, const SumOrder& order, float* totals,
                     int64_t stride) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, right, order, totals, stride);
}

}  // namespace wafersim
#endif

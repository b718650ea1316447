#pragma once

#include "pe/code.h"

namespace wafersim {

/// A contraction as a matrix unit sees it: `batch` products of an m by k and a k by n matrix, each
/// summed over `taps` places of a window. The second factor is the weights.
struct ProductShape {
  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  int64_t taps = 1;
  int operand_bytes = 2;

  bool operator==(const ProductShape&) const = default;

  int64_t results() const { return batch * m * n; }

  /// The same product with its factors exchanged.
  ProductShape transposed() const { return {batch, n, m, k, taps, operand_bytes}; }
};

ProductShape product_shape(const Instruction& contraction, const Box& block);

}  // namespace wafersim

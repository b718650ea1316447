#pragma once

#include <cstdint>
#include <vector>

namespace wafersim {

/// The endless order in which training meets the rows: pass after pass, each through a shuffle
/// buffer of its own, as tf.data's `shuffle(buffer).repeat()` gives it.
///
/// A pass depends only on the seed and its number, so a position is all that a checkpoint needs,
/// and going back to one costs no more than a single pass.
class RowOrder {
 public:
  /// A buffer of 0 or 1 keeps the rows in order.
  RowOrder(int64_t rows, int64_t buffer, uint64_t seed);

  int64_t row_at(int64_t position);

 private:
  void shuffle(int64_t pass);

  int64_t rows_;
  int64_t buffer_;
  uint64_t seed_;
  int64_t pass_ = -1;  ///< The one that `order_` holds.
  std::vector<int64_t> order_;
};

}  // namespace wafersim

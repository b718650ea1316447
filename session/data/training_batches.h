#pragma once

#include <optional>

#include "session/data/data_settings.h"
#include "session/data/dataset.h"
#include "session/data/row_order.h"

namespace wafersim {

/// Shuffles, repeats and batches a dataset, in that order, so a batch may span two passes.
class TrainingBatches {
 public:
  /// Starts after `position` rows. The dataset must outlive this.
  TrainingBatches(const Dataset& dataset, const DataSettings& settings, uint64_t seed,
                  int64_t position = 0);

  /// How many batches there are from the start; nothing if they never end.
  std::optional<int64_t> count() const;
  Batch next();
  /// The rows that have been given so far.
  int64_t position() const { return position_; }

 private:
  const Dataset& dataset_;
  DataSettings settings_;
  RowOrder order_;
  int64_t position_;
};

}  // namespace wafersim

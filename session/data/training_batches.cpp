#include "session/data/training_batches.h"

#include <algorithm>

#include "base/shape.h"

namespace wafersim {

TrainingBatches::TrainingBatches(const Dataset& dataset, const DataSettings& settings,
                                 uint64_t seed, int64_t position)
    : dataset_(dataset),
      settings_(settings),
      order_(dataset.rows, settings.shuffle, seed),
      position_(position) {}

std::optional<int64_t> TrainingBatches::count() const {
  if (settings_.repeat) return std::nullopt;
  if (settings_.drop_remainder) return dataset_.rows / settings_.batch_size;
  return ceil_div(dataset_.rows, settings_.batch_size);
}

Batch TrainingBatches::next() {
  int64_t rows = settings_.batch_size;
  if (!settings_.repeat) rows = std::min(rows, dataset_.rows - position_);
  ensure(rows > 0, "a batch was asked for after the last");
  Batch batch = dataset_.gather(position_, rows, [&](int64_t at) { return order_.row_at(at); });
  position_ += rows;
  return batch;
}

}  // namespace wafersim

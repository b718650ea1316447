#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace wafersim {

/// Some samples, each in row-major order, without padding.
struct Batch {
  int64_t rows = 0;
  std::vector<std::vector<float>> inputs;  ///< For each input of the model.
  std::vector<std::vector<float>> labels;  ///< For each output with a loss; none in prediction.
};

/// One part of every row: an input or a label.
struct Field {
  int64_t size = 0;  ///< Elements in a row.
  /// Rows become floats only as they are read, so a source can keep them smaller, or not at all.
  std::function<void(int64_t row, std::span<float> out)> read;

  /// A field that holds these values, row after row.
  static Field of(std::vector<float> values, int64_t size);
};

/// Rows that have been checked against a model.
struct Dataset {
  int64_t rows = 0;
  std::vector<Field> inputs;
  std::vector<Field> labels;

  /// Throws InputError if the batch has no rows, or rows of uneven size.
  static Dataset of(const Batch& batch);

  /// A batch of `count` rows, whose numbers are `row_at(first)` and so on.
  Batch gather(int64_t first, int64_t count, const std::function<int64_t(int64_t)>& row_at) const;
  /// The rows from `first` on, in order: `most` of them, or fewer at the end.
  Batch slice(int64_t first, int64_t most) const;
};

}  // namespace wafersim

#pragma once

#include <optional>

#include "session/run/loops.h"

namespace wafersim {

/// Adds up losses and right answers over batches. Answers are those of the first output with a
/// loss.
class Score {
 public:
  explicit Score(const Model& model);

  void add(const Batch& batch, const StepOutput& output);
  /// Adds the dataset's rows after those that are in already, unless the run is interrupted.
  void complete(const Run& run, const Dataset& dataset);

  double mean_loss() const { return total_loss_ / double(rows_); }
  /// Nothing if the loss has no right answers.
  std::optional<double> accuracy() const;

 private:
  const Loss& loss_;
  size_t output_;
  int64_t rows_ = 0;
  double total_loss_ = 0;
  double correct_ = 0;
};

/// Gives the result its accuracies: over `data`, whose first rows may be in `on_data` already, and
/// over `eval_data`.
void score_final_weights(const Run& run, Score on_data);

}  // namespace wafersim

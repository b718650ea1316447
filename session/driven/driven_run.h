#pragma once

#include <filesystem>
#include <optional>

#include "session/result/result.h"
#include "session/run/training_log.h"
#include "session/session.h"
#include "session/storage/model_dir.h"

namespace wafersim {

/// A run whose loop is the caller's. It keeps the books that `run_workload` keeps.
class DrivenRun {
 public:
  /// `compiled` is what `compile_workload` gave for this workload. No tensor is allocated yet.
  DrivenRun(Workload workload, Result compiled, int threads);

  const Workload& workload() const { return session_.workload(); }
  /// With the workload's first weights.
  Session& session();

  /// For training that goes on from another program's checkpoint.
  void start_at(int64_t step);
  StepOutput step(Mode mode, const Batch& batch);
  /// Ends a step that the session has taken forward and backward. `loss` is the caller's, if it has
  /// computed that itself.
  void update(bool moves_weights, std::optional<double> loss);
  /// Likewise for the last step of evaluation.
  void correct_loss(double loss);
  std::filesystem::path save_checkpoint();

  /// Of the steps so far, whose losses and events it stores. Like the commands, it does not throw.
  Result result(std::optional<double> accuracy);

 private:
  void load_first_weights();
  void note(Mode mode, const StepOutput& output, double loss_scale);
  void describe(std::optional<double> accuracy, Result& result);

  Session session_;
  ModelDir folder_;
  Result so_far_;
  bool has_weights_ = false;
  int64_t first_step_ = 0;
  std::optional<TrainingLog> log_;
  std::optional<Batch> first_batch_;  ///< For the report's histograms.
};

}  // namespace wafersim

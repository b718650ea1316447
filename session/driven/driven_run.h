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

  /// Takes the `model_dir`, as the first step of training and anything that stores do unasked.
  void claim_folder() { folder_.claim(); }
  /// For steps that are only a means to an end: they leave no events, and so need no folder.
  void keep_no_log() { keeps_log_ = false; }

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
  void begin_training();
  void note(Mode mode, const StepOutput& output, double loss_scale);
  void store_losses(const StepTiming* step, Result& result);
  void describe(std::optional<double> accuracy, Result& result);

  Session session_;
  ModelDir folder_;
  Result so_far_;
  bool has_weights_ = false;
  bool keeps_log_ = true;
  bool has_begun_training_ = false;
  bool has_stored_losses_ = false;
  int64_t first_step_ = 0;
  std::optional<TrainingLog> log_;
  std::optional<Batch> first_batch_;  ///< For the report's histograms.
};

}  // namespace wafersim

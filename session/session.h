#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "session/compiled_step.h"
#include "session/data/dataset.h"
#include "session/feed.h"
#include "session/loss_scaler.h"
#include "session/split_step.h"
#include "session/step_observer.h"
#include "session/variables.h"
#include "session/workload/workload.h"

namespace wafersim {

/// What one step gave, without its padding. Parts that its mode lacks are empty.
struct StepOutput {
  std::vector<float> losses;  ///< One for each row, unscaled, and before any update.
  std::vector<std::vector<float>> predictions;  ///< As in StepGraph.
  bool skipped = false;                         ///< A gradient overflowed, so no variable changed.
  StepCounts counts;

  double mean_loss() const;
};

/// What a session's steps have added up to.
struct History {
  /// Where a value first left its format's range.
  struct Onset {
    int64_t step = 0;
    StepCounts::Site site;
    bool reached_weights = false;
  };

  int64_t steps = 0;                ///< Of any mode.
  int64_t updates = 0;              ///< Steps of training that changed the variables,
  int64_t skipped_steps = 0;        ///< and those that did not.
  std::vector<float> losses;        ///< The mean of each step that has one.
  std::vector<LayerCounts> counts;  ///< For each layer, and then for the loss.
  std::optional<Onset> onset;  ///< In the last step, or in one that may have spoilt the weights.
};

/// A model on a chip, with its weights, driven one batch at a time. It reads no data and stores
/// nothing but programs, so the loop around it may be anybody's.
///
/// Each mode is compiled when it is first used, which may throw DoesNotFit, and all modes share the
/// weights. A batch may have fewer rows than the workload's batch size, except in training
/// a model that takes statistics over the batch.
class Session {
 public:
  Session(Workload workload, int threads, StepObserver* observer = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Forward, backward and update; then the loss scale moves.
  StepOutput train(const Batch& batch) { return step(Mode::train, batch); }
  StepOutput evaluate(const Batch& batch) { return step(Mode::eval, batch); }
  StepOutput predict(const Batch& batch) { return step(Mode::predict, batch); }
  StepOutput step(Mode mode, const Batch& batch);

  // A step of training in three parts, which no observer sees.

  /// Gives every output of the model, and needs no labels. Until an update it may be called again,
  /// and `draw` says which step's random numbers it takes.
  StepOutput forward(const Batch& batch, std::optional<int64_t> draw = std::nullopt);
  /// Takes the labels of that batch, and finds the gradients of `factor` times the loss.
  StepOutput backward(const Batch& batch, double factor = 1);
  /// Of one of `variables()`, times the loss scale. Empty if it has none.
  std::span<const float> gradient(size_t variable);
  StepOutput update();
  /// In place of that, for a caller that updates the weights itself: only statistics move.
  StepOutput update_statistics();

  /// Takes the place of the optimizer's schedule from now on.
  void set_learning_rate(double rate) { learning_rate_ = rate; }

  /// Evaluates on the side: on the values engine, and without a trace in the history.
  StepOutput score(const Batch& batch);

  const Workload& workload() const { return workload_; }
  int threads() const { return threads_; }
  /// Allocates no tensor.
  CompiledStep& compiled(Mode mode);

  /// The weights in the model's order and, for training, the optimizer's state. They get their
  /// first values here or in the first step.
  std::span<Variable> variables();
  History& history() { return history_; }
  LossScaler& loss_scaler() { return loss_scaler_; }
  /// With the batch and the variables, these two decide the next step.
  StepState step_state() const;
  RandomKey random_key() const;

 private:
  using EngineCall = StepCounts (Engines::*)(TensorValues&, RandomKey);

  struct Stage {
    std::unique_ptr<CompiledStep> compiled;
    TensorValues values;  ///< Kept from step to step for its memory, without the variables.
  };

  /// A step that has had only some of its parts.
  struct Unfinished {
    SplitStep::Part last;
    int64_t rows = 0;
    RandomKey key;
    StepOutput output;
  };

  Stage& with_values(Mode mode);
  void run_part(SplitStep::Part part);
  StepOutput finish_with(SplitStep::Part part);
  void record(Mode mode, StepOutput& output);
  StepOutput execute(Mode mode, const Batch& batch, EngineCall call);

  const Workload workload_;
  int threads_;
  StepObserver* observer_;
  std::array<Stage, kModeNames.size()> stages_;
  std::vector<Variable> variables_;
  LossScaler loss_scaler_;
  History history_;
  int64_t steps_with_draws_ = 0;  ///< Of evaluation and prediction.
  std::optional<double> learning_rate_;
  std::optional<SplitStep> split_;
  std::optional<Unfinished> unfinished_;
};

}  // namespace wafersim

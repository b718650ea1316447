#pragma once

#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "session/diagnosis/profiler.h"
#include "session/diagnosis/shadow_run.h"
#include "session/step_observer.h"

namespace wafersim {

/// What a step should have given, by the shadow: each output of the model, or else the losses.
struct RightAnswer {
  int64_t step = 0;
  std::vector<SharedValues> values;
};

/// Follows a run, and takes some of its steps again beside the shadow: the first ones, a few
/// later, the last, and any in which the counters show something new.
class Examiner final : public StepObserver {
 public:
  struct Options {
    int threads = 1;
    bool tries_formats = false;
    const RightAnswer* expected = nullptr;  ///< To hold that step against.
  };

  explicit Examiner(Options options) : options_(options) {}
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;

  void before_step(Session& session, const Batch& batch) override;
  void after_step(Session& session, const StepOutput& output) override;
  void after_run(Session& session) override;

  bool has_found_harm() const { return !harmful_.empty(); }
  /// Of the step with the first harmful fault.
  const RightAnswer& right_answer() const { return right_answer_; }
  /// How far the run was from the expected answer.
  double departure() const { return departure_; }
  /// Whether a loss in training was finite, but far above the first.
  bool loss_exploded() const { return loss_exploded_; }

  /// All but the cures. In a run that `diverged`, what would be excused is the cause.
  Diagnosis diagnosis(bool diverged) const;

 private:
  bool is_due(const StepOutput& output);
  void examine(Session& session);
  void file(Fault fault);

  Options options_;
  std::optional<ShadowRun> shadow_;
  std::optional<Profiler> profiler_;

  StepRecord record_;            ///< Of the latest step, as are the next three.
  std::vector<Variable> saved_;  ///< In training, which overwrites the session's.
  bool skipped_ = false;
  bool is_routine_skip_ = false;  ///< A dynamic loss scale was too high, which is its way.

  int64_t next_due_ = 0;
  int64_t values_examined_ = 0;
  std::set<std::pair<int, Quantity>> seen_out_of_range_;

  Diagnosis found_;  ///< Without the faults.
  std::vector<Fault> harmful_;
  std::vector<Fault> harmless_;
  std::optional<Fault> suspect_;  ///< The first to leave the range in the last examined step.
  RightAnswer right_answer_;
  double departure_ = 0;
  bool loss_exploded_ = false;
};

}  // namespace wafersim

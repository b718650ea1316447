#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "session/step_observer.h"

namespace wafersim {

struct Result;

/// How far a loop over batches has come.
struct Progress {
  std::string_view activity;  ///< Such as `train`.
  int64_t done = 0;
  int64_t total = 0;
  std::optional<double> loss;  ///< The mean of the last `log_step_count_steps` steps.
};

/// How to carry out a run. Nothing here changes what it computes.
struct RunOptions {
  int threads = 1;
  bool resume = false;
  /// Called before each step.
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  /// Once this is true the run stores its work and ends as `interrupted`.
  std::function<bool()> interrupted = [] { return false; };
  StepObserver* observer = nullptr;
  bool plots = false;  ///< Also work out what a report draws.
  bool advice = true;  ///< If the model does not fit, search for a change with which it does.
  bool checkpoints = true;
  /// Called once the result is stored, while the folder is still the run's.
  std::function<void(Result&)> on_stored = [](Result&) {};
};

}  // namespace wafersim

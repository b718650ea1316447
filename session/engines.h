#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/chip.h"
#include "session/workload/workload.h"
#include "sim/program.h"
#include "sim/timing.h"
#include "sim/values/values_engine.h"
#include "sim/waves/waves.h"

namespace wafersim {

/// Which engine gave which figure, and what checked it.
struct EngineReport {
  std::string_view time;            ///< `cycle` or `stream`.
  std::string_view values;          ///< `cycle` or `values`; empty if no step was run.
  int64_t steps_checked = 0;        ///< In these, values and cycle agreed in every bit.
  bool matches_arithmetic = false;  ///< A kernel's values were those of plain arithmetic.
  /// Stream's cycles over cycle's, less 1, if both ran.
  std::optional<double> stream_error;
};

/// Runs a program's steps on the engines that a fidelity calls for.
class Engines {
 public:
  /// The program and the chip must outlive this. A timing that is known is not taken again.
  Engines(const Program& program, const Chip& chip, Fidelity fidelity, int threads,
          std::optional<StepTiming> stream_timing = std::nullopt);

  /// Runs one step, as ValuesEngine::run does. Throws Deadlock.
  StepCounts run(TensorValues& values, RandomKey key);
  /// The same, but on the values engine whatever the fidelity, and left out of the report.
  StepCounts run_untimed(TensorValues& values, RandomKey key);
  /// Some of a step's primitives, as ValuesEngine::run_part runs them.
  void run_part(std::span<const int> primitives, TensorValues& values, RandomKey key,
                StepCounts& counts);
  /// A step, but on the cycle engine alone, for a caller that checks the values itself.
  void run_on_cycle_engine(TensorValues& values, RandomKey key);

  /// Whether the fidelity has any use for that engine.
  bool uses_cycle_engine() { return steps_for_cycle_engine() > 0; }
  /// The time of a step: the cycle engine's, if that is used. It needs no values. Throws Deadlock.
  const StepTiming& timing();

  /// The same if the cycle engine has run, or else null.
  const StepTiming* cycle_timing() const { return cycle_timing_ ? &*cycle_timing_ : nullptr; }

  EngineReport report() const;

  /// Keeps a copy of what the first step on the cycle engine starts from.
  void keep_first_inputs() { keeps_inputs_ = true; }
  const std::optional<StepInputs>& first_inputs() const { return first_inputs_; }

 private:
  ValuesEngine& values_engine();
  int64_t steps_for_cycle_engine();
  const StepTiming& stream_timing();
  void compare_bits(const TensorValues& by_cycle, const TensorValues& by_values) const;

  const Program& program_;
  const Chip& chip_;
  Fidelity fidelity_;
  int threads_;
  std::unique_ptr<ValuesEngine> values_engine_;  ///< Made for the first step.
  std::optional<StepTiming> stream_timing_;
  std::optional<StepTiming> cycle_timing_;
  std::optional<int64_t> affordable_steps_;
  bool keeps_inputs_ = false;
  std::optional<StepInputs> first_inputs_;
  int64_t steps_ = 0;
  int64_t cycle_steps_ = 0;
};

}  // namespace wafersim

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pe/arithmetic.h"
#include "sim/dataflow.h"
#include "sim/values/step_counts.h"

namespace wafersim {

/// Computes a dataflow's values with no clock, bit for bit as the tiles would. Each value that it
/// is given must be one of its tensor's format, except for the inputs of `run`.
class ValuesEngine {
 public:
  /// The dataflow must outlive the engine. The number of threads changes no result.
  ValuesEngine(const Dataflow& dataflow, int threads);
  ~ValuesEngine();

  /// Runs one step. `values` has an entry for each tensor, and holds the inputs and variables.
  /// Inputs are first rounded to their formats, in place. Afterwards it holds the outputs and the
  /// new variables.
  StepCounts run(TensorValues& values, RandomKey key);

  /// The same for some of the primitives. `values` keeps all that they write for a later part, and
  /// `counts` goes on from the earlier ones.
  void run_part(std::span<const int> primitives, TensorValues& values, RandomKey key,
                StepCounts& counts);

  /// Likewise, but it neither rounds inputs nor counts faults.
  void run_only(std::span<const int> primitives, TensorValues& values, RandomKey key);

  /// Runs a primitive with a single output on the caller's memory, which has a pointer for each of
  /// its inputs.
  NumericCounts run_on(int primitive, std::span<float* const> inputs, float* output, RandomKey key);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wafersim

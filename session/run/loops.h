#pragma once

#include "session/result/result.h"
#include "session/run/run_options.h"
#include "session/run/workload_data.h"
#include "session/session.h"
#include "session/storage/model_dir.h"

namespace wafersim {

/// What a loop over the data works with.
struct Run {
  Session& session;
  const WorkloadData& data;
  const RunOptions& options;
  const ModelDir& folder;
  Result& result;
  Result::Numerics& numerics;  ///< Joins the result once it is whole.

  /// A step as the cycle engine ran it, or null if that has run none.
  const StepTiming* cycle_timing() const {
    return session.compiled(session.workload().run.mode).engines.cycle_timing();
  }

  /// Tells the caller how far the loop is, and says whether it should take another step.
  bool goes_on(const Progress& progress) const {
    if (options.interrupted()) result.status = Status::interrupted;
    if (result.status == Status::ok) options.on_progress(progress);
    return result.status == Status::ok;
  }
};

/// Trains from where the session stands, with the data at `position`, and then scores.
void train(const Run& run, int64_t position);
void evaluate(const Run& run);
void predict(const Run& run);

}  // namespace wafersim

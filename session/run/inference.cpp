#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/host_memory.h"
#include "base/units.h"
#include "session/run/divergence.h"
#include "session/run/loops.h"
#include "session/run/scoring.h"
#include "session/storage/results_file.h"

namespace wafersim {
namespace {

/// Runs the steps of eval or predict over the rows in their order. More steps than one pass has go
/// round again, for the time that they take; `take` gets only those of the first pass.
void run_passes(const Run& run, const std::function<void(const Batch&, const StepOutput&)>& take) {
  const Workload& workload = run.session.workload();
  const int64_t batch_size = workload.data.batch_size;
  const int64_t pass = ceil_div(run.data.data.rows, batch_size);
  Progress progress{kModeNames[size_t(workload.run.mode)], 0, workload.run.steps.value_or(pass)};
  if (!workload.data.repeat) progress.total = std::min(progress.total, pass);
  if (progress.total < pass && !std::holds_alternative<SyntheticSource>(workload.data.source)) {
    run.result.warn(
        "data-left-over",
        fmt::format("run.steps ends the run after {} of the {} rows",
                    format_exact(progress.total * batch_size), format_exact(run.data.data.rows)),
        "remove run.steps to go over all of them");
  }

  for (; progress.done < progress.total && run.goes_on(progress); ++progress.done) {
    const Batch batch = run.data.data.slice(progress.done % pass * batch_size, batch_size);
    const StepOutput output = run.session.step(workload.run.mode, batch);
    if (progress.done < pass) take(batch, output);
  }
}

/// Refuses at once what would not fit.
std::vector<Predictions> room_for_predictions(const Run& run) {
  const Workload& workload = run.session.workload();
  int64_t rows = run.data.data.rows;
  if (workload.run.steps) rows = std::min(rows, *workload.run.steps * workload.data.batch_size);
  constexpr char kFix[] = "lower run.steps, split the data, or pass --timing-only";
  std::vector<Predictions> all;
  double values = 0;
  for (const ModelOutput& output : workload.model.outputs) {
    all.push_back({workload.model.shape_of(output)});
    values += double(rows) * double(element_count(all.back().sample));
  }
  if (values * sizeof(float) > kMostDataBytes) {
    throw InputError(workload.model.origin,
                     fmt::format("the predictions for {} rows would take more than the limit of {}",
                                 format_exact(rows), format_bytes(kMostDataBytes)),
                     kFix);
  }
  // They are copied into a file in memory, and again out of it.
  require_host_memory(3 * values * sizeof(float), workload.model.origin, "the predictions", kFix);
  prepare_folder(run.folder.path(), int64_t(values * sizeof(float)));
  for (Predictions& each : all) each.values.reserve(rows * element_count(each.sample));
  return all;
}

}  // namespace

void evaluate(const Run& run) {
  Score score(run.session.workload().model);
  run_passes(run, [&](const Batch& batch, const StepOutput& output) {
    score.add(batch, output);
    check_loss(run.session, output, run.result);
  });
  if (run.result.status == Status::interrupted) return;

  save_losses(run.folder, run.session.history().losses, run.cycle_timing(), run.result);
  run.numerics.final_loss = score.mean_loss();
  score_final_weights(run, score);
}

void predict(const Run& run) {
  std::vector<Predictions> predictions = room_for_predictions(run);
  run_passes(run, [&](const Batch&, const StepOutput& output) {
    for (size_t i = 0; i < predictions.size(); ++i) {
      std::vector<float>& values = predictions[i].values;
      values.insert(values.end(), output.predictions[i].begin(), output.predictions[i].end());
    }
  });
  if (run.result.status == Status::interrupted) return;

  save_predictions(run.folder, predictions, run.cycle_timing(), run.result);
  int64_t count = 0;
  int64_t spoilt = 0;
  for (const Predictions& each : predictions) {
    count += std::ssize(each.values);
    spoilt += std::ranges::count_if(each.values, [](float x) { return !std::isfinite(x); });
  }
  if (spoilt > 0) {
    run.result.warn("not-finite",
                    fmt::format("{} of the {} predicted values are not finite",
                                format_exact(spoilt), format_exact(count)),
                    "look for overflows and NaNs among the layers' counts, and give the first such "
                    "layer a wider format");
  }
}

}  // namespace wafersim

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

  for (; progress.done < progress.total && run.goes_on(progress); ++progress.done) {
    const Batch batch = run.data.data.slice(progress.done % pass * batch_size, batch_size);
    const StepOutput output = run.session.step(workload.run.mode, batch);
    if (progress.done < pass) take(batch, output);
  }
}

int64_t predicted_values(const Run& run) {
  const Workload& workload = run.session.workload();
  int64_t rows = run.data.data.rows;
  if (workload.run.steps) rows = std::min(rows, *workload.run.steps * workload.data.batch_size);
  const double values = double(rows) * double(element_count(workload.model.output_shape()));
  if (values * sizeof(float) <= kMostDataBytes) return int64_t(values);
  throw InputError({},
                   fmt::format("the predictions would take {}, and the limit is {}",
                               format_bytes(values * sizeof(float)), format_bytes(kMostDataBytes)),
                   "lower run.steps, split the data, or pass --timing-only");
}

}  // namespace

void evaluate(const Run& run) {
  Score score(*run.session.workload().model.loss);
  run_passes(run, [&](const Batch& batch, const StepOutput& output) {
    score.add(batch, output);
    check_loss(run.session, output, run.result);
  });
  if (run.result.status == Status::interrupted) return;

  save_losses(run.folder.results_h5(), run.session.history().losses);
  run.result.files.results = run.folder.results_h5();
  run.numerics.final_loss = score.mean_loss();
  score_final_weights(run, score);
}

void predict(const Run& run) {
  std::vector<float> predictions;
  predictions.reserve(predicted_values(run));
  run_passes(run, [&](const Batch&, const StepOutput& output) {
    predictions.insert(predictions.end(), output.predictions.begin(), output.predictions.end());
  });
  if (run.result.status == Status::interrupted) return;

  save_predictions(run.folder.results_h5(), predictions,
                   run.session.workload().model.output_shape());
  run.result.files.results = run.folder.results_h5();
  if (const auto spoilt =
          std::ranges::count_if(predictions, [](float x) { return !std::isfinite(x); })) {
    run.result.warn("not-finite",
                    fmt::format("{} of the {} predicted values are not finite",
                                format_exact(spoilt), format_exact(std::ssize(predictions))),
                    "look for overflows and NaNs among the layers' counts, and give the first such "
                    "layer a wider format");
  }
}

}  // namespace wafersim

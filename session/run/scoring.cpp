#include "session/run/scoring.h"

namespace wafersim {

Score::Score(const Model& model)
    : loss_(*model.scored_output()->loss), output_(model.scored_output() - model.outputs.data()) {}

void Score::add(const Batch& batch, const StepOutput& output) {
  rows_ += batch.rows;
  total_loss_ += output.mean_loss() * double(batch.rows);
  if (loss_.accuracy == Loss::Accuracy::none) return;
  correct_ +=
      share_correct(loss_, output.predictions[output_], batch.labels.front()) * double(batch.rows);
}

void Score::complete(const Run& run, const Dataset& dataset) {
  const int64_t batch_size = run.session.workload().data.batch_size;
  while (rows_ < dataset.rows && run.goes_on({"score", rows_, dataset.rows})) {
    const Batch batch = dataset.slice(rows_, batch_size);
    add(batch, run.session.score(batch));
  }
}

std::optional<double> Score::accuracy() const {
  if (loss_.accuracy == Loss::Accuracy::none) return std::nullopt;
  return correct_ / double(rows_);
}

void score_final_weights(const Run& run, Score on_data) {
  const Model& model = run.session.workload().model;
  if (model.scored_output()->loss->accuracy != Loss::Accuracy::none)
    on_data.complete(run, run.data.data);
  if (run.result.status != Status::ok) return;
  run.numerics.accuracy = on_data.accuracy();

  if (!run.data.eval_data) return;
  Score on_eval_data(model);
  on_eval_data.complete(run, *run.data.eval_data);
  if (run.result.status != Status::ok) return;
  run.numerics.eval_loss = on_eval_data.mean_loss();
  run.numerics.eval_accuracy = on_eval_data.accuracy();
}

}  // namespace wafersim

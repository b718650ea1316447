#include "session/driven/driven_run.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "session/commands.h"
#include "session/plots/plots.h"
#include "session/plots/trace.h"
#include "session/result/figures.h"
#include "session/result/standing.h"
#include "session/run/divergence.h"
#include "session/storage/checkpoint.h"
#include "session/storage/results_file.h"
#include "session/storage/storing.h"
#include "session/waves/vcd.h"

namespace wafersim {

DrivenRun::DrivenRun(Workload workload, Result compiled, int threads)
    : session_(std::move(workload), threads),
      folder_(session_.workload().run.model_dir),
      so_far_(std::move(compiled)) {
  prepare_places_of_traces(session_.workload().run);
}

void DrivenRun::begin_training() {
  if (has_begun_training_) return;
  claim_folder();
  // The losses start afresh even if the weights do not.
  so_far_.files.earlier_run =
      first_step_ == 0 ? folder_.set_aside_earlier_run() : folder_.set_aside_results();
  has_begun_training_ = true;
}

Session& DrivenRun::session() {
  if (!has_weights_) load_first_weights();
  return session_;
}

void DrivenRun::load_first_weights() {
  const Model& model = session_.workload().model;
  if (model.weights_file) {
    load_weights(*model.weights_file, session_);
  } else if (model.imported_weights) {
    load_weights(model.imported_weights, session_);
  }
  has_weights_ = true;
}

void DrivenRun::start_at(int64_t step) {
  History& history = session_.history();
  if (history.steps == first_step_) history.steps = first_step_ = step;
  history.updates = step;
}

StepOutput DrivenRun::step(Mode mode, const Batch& batch) {
  if (mode == Mode::train && keeps_log_) begin_training();
  const double loss_scale = session_.loss_scaler().scale();
  StepOutput output = session().step(mode, batch);
  note(mode, output, loss_scale);
  if (!first_batch_ && mode == workload().run.mode) first_batch_ = batch;
  return output;
}

void DrivenRun::update(bool moves_weights, std::optional<double> loss) {
  if (keeps_log_) begin_training();
  const double loss_scale = session_.loss_scaler().scale();
  StepOutput output = moves_weights ? session_.update() : session_.update_statistics();
  if (loss) output.losses = {session_.history().losses.back() = float(*loss)};
  note(Mode::train, output, loss_scale);
}

void DrivenRun::correct_loss(double loss) {
  std::vector<float>& losses = session_.history().losses;
  ensure(!losses.empty(), "no step has had a loss");
  note(Mode::eval, {.losses = {losses.back() = float(loss)}}, /*loss_scale=*/1);
}

void DrivenRun::note(Mode mode, const StepOutput& output, double loss_scale) {
  if (so_far_.status == Status::ok && !output.losses.empty()) check_loss(session_, output, so_far_);
  if (mode != Mode::train || !keeps_log_) return;
  const int64_t step = session_.history().steps - 1;
  if (!log_) log_.emplace(session_, folder_, step, so_far_);
  if (step == first_step_ || step % workload().run.log_step_count_steps == 0) {
    log_->add_step(loss_scale);
  }
}

std::filesystem::path DrivenRun::save_checkpoint() {
  begin_training();
  if (log_) log_->flush();
  const std::filesystem::path file = folder_.checkpoint(session_.history().steps);
  wafersim::save_checkpoint(file, session(), {}, {});
  so_far_.files.checkpoint = file;
  return file;
}

Result DrivenRun::result(std::optional<double> accuracy) {
  if (log_) log_->flush();
  Result result = so_far_;
  attempt(result, [&] { describe(accuracy, result); });
  fail_if_files_lack(result);
  return result;
}

void DrivenRun::store_losses(const StepTiming* step, Result& result) {
  try_to_store(result, [&] {
    claim_folder();
    // Another model of this process may have ended its training here since this one began.
    if (workload().run.mode == Mode::train && !has_stored_losses_) {
      if (const auto earlier = folder_.set_aside_results()) result.files.earlier_run = earlier;
    }
    save_losses(folder_, session_.history().losses, step, result);
    has_stored_losses_ |= result.files.results.has_value();
  });
}

void DrivenRun::describe(std::optional<double> accuracy, Result& result) {
  const Workload& workload = session_.workload();
  const History& history = session_.history();
  const Mode mode = workload.run.mode;
  const int64_t steps = history.steps - first_step_;
  CompiledStep& compiled = session_.compiled(mode);
  describe_performance(compiled, workload.chip, std::max<int64_t>(steps, 1), result);
  result.standing = standing_of(workload, result);
  write_vcd(workload.run, compiled.program(), workload.chip, compiled.engines, result);
  save_trace(workload.run, compiled.program(), workload.chip, result);
  if (steps == 0) return plot_program(compiled.program(), workload.chip, result);

  if (mode == Mode::train && result.status == Status::ok) check_training(session_, result);
  warn_of_saturation(session_, result);
  Result::Numerics numerics{.accuracy = accuracy};
  if (first_step_ > 0) numerics.resumed_from_step = first_step_;
  if (const std::vector<float>& losses = history.losses; !losses.empty()) {
    const double mean = std::accumulate(losses.begin(), losses.end(), 0.0) / double(losses.size());
    numerics.final_loss = mode == Mode::train ? losses.back() : mean;
    store_losses(compiled.engines.cycle_timing(), result);
  }
  describe_numerics(session_, std::move(numerics), result);
  const Dataset rows = first_batch_ ? Dataset::of(*first_batch_) : Dataset();
  plot_run(session_, mode, result, first_batch_ ? &rows : nullptr);
}

}  // namespace wafersim

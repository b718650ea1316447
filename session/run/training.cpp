#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/files.h"
#include "base/units.h"
#include "session/data/training_batches.h"
#include "session/run/divergence.h"
#include "session/run/loops.h"
#include "session/run/scoring.h"
#include "session/run/training_log.h"
#include "session/storage/checkpoint.h"
#include "session/storage/results_file.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

/// The steps of the whole run, with any that came before a resume.
int64_t planned_steps(const Run& run, const TrainingBatches& batches) {
  const Workload& workload = run.session.workload();
  const int64_t rows = run.data.data.rows;
  const std::optional<int64_t> available = batches.count();
  if (available == 0) {
    throw InputError({}, fmt::format("the data's {} rows do not fill one batch", rows),
                     "lower data.batch_size, or set data.repeat to true");
  }
  if (!workload.run.steps) return available.value_or(ceil_div(rows, workload.data.batch_size));

  const int64_t wanted = *workload.run.steps;
  if (available && *available < wanted) {
    run.result.warn("data-exhausted",
                    fmt::format("the data ends after {} of the {} steps", format_exact(*available),
                                format_exact(wanted)),
                    "set data.repeat to true");
    return *available;
  }
  if (const int64_t done = run.session.history().steps; done > wanted) {
    run.result.warn("already-trained",
                    fmt::format("the checkpoint has {} steps, more than the {} asked for",
                                format_exact(done), format_exact(wanted)),
                    "raise run.steps, which counts from the start of training");
  }
  return wanted;
}

double mean_of_last(std::span<const float> losses, int64_t count) {
  const auto last = losses.last(std::min(count, std::ssize(losses)));
  return std::accumulate(last.begin(), last.end(), 0.0) / double(last.size());
}

/// Of a checkpoint on the way. If the weights have no place on any disk, stopping would throw them
/// away, so training goes on and hopes for room at the next one.
bool goes_on_after(const std::function<void()>& save, Result& result) {
  constexpr std::string_view kRule = "checkpoint-missed";
  try {
    save();
  } catch (const Rescued& failure) {
    note_not_stored(failure, result);
    return false;
  } catch (const InputError& failure) {
    if (std::ranges::count(result.findings, kRule, &Finding::rule) == 0) {
      result.warn(std::string(kRule), failure.problem() + "; training went on", failure.fix());
    }
  }
  return true;
}

}  // namespace

void train(const Run& run, int64_t position) {
  Session& session = run.session;
  Result& result = run.result;
  const Workload& workload = session.workload();
  const History& history = session.history();
  TrainingBatches batches(run.data.data, workload.data, workload.run.seed, position);
  Progress progress{"train", history.steps, planned_steps(run, batches)};

  // Better now than at the last step.
  if (!workload.data.repeat && progress.total * workload.data.batch_size > run.data.data.rows) {
    refuse_short_batch_if_mixed(workload.model);
  }
  if (run.options.checkpoints && progress.done < progress.total) {
    prepare_folder(run.folder.path(), least_checkpoint_bytes(session));
  }
  if (history.steps == 0) result.files.earlier_run = run.folder.set_aside_earlier_run();
  TrainingLog log(session, run.folder, history.steps, result);
  int64_t saved_steps = history.steps;
  const auto save_with_losses_from = [&](int64_t first_loss) {
    log.flush();
    // A diverged run leaves its last sound checkpoint as the newest, to resume from with a cure.
    const auto file = run.folder.checkpoint(history.steps);
    if (!run.options.checkpoints || result.status == Status::diverged) return;
    if (result.files.checkpoint == file) return;
    save_checkpoint(file, session, {run.data.data.rows, batches.position()}, run.data.names,
                    first_loss);
    result.files.checkpoint = file;
    saved_steps = history.steps;
  };
  // One on the way has the new losses, and older ones as far as they take less room than the model.
  const auto save = [&] {
    const int64_t affordable = least_checkpoint_bytes(session) / int64_t{sizeof(float)};
    save_with_losses_from(std::clamp<int64_t>(history.steps - affordable, 0, saved_steps));
  };

  bool is_rescued = false;
  while (!is_rescued && progress.done < progress.total && run.goes_on(progress)) {
    const bool logged = history.steps % workload.run.log_step_count_steps == 0;
    const double loss_scale = session.loss_scaler().scale();
    check_loss(session, session.train(batches.next()), result);
    if (logged || result.status == Status::diverged) log.add_step(loss_scale);
    if (result.status != Status::ok) break;
    progress.done = history.steps;
    if (!progress.loss || history.steps % workload.run.log_step_count_steps == 0) {
      progress.loss = mean_of_last(history.losses, workload.run.log_step_count_steps);
    }
    if (history.steps % workload.run.save_checkpoints_steps == 0 &&
        progress.done < progress.total) {
      is_rescued = !goes_on_after(save, result);
    }
  }
  if (result.status == Status::ok) check_training(session, result);
  if (!is_rescued) try_to_store(result, [&] { save_with_losses_from(0); });

  save_losses(run.folder, history.losses, run.cycle_timing(), result);
  if (!history.losses.empty()) run.numerics.final_loss = history.losses.back();
  score_final_weights(run, Score(workload.model));
}

}  // namespace wafersim

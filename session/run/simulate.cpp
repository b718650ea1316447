#include "session/run/simulate.h"

#include <fmt/core.h>

#include "base/units.h"
#include "session/plots/plots.h"
#include "session/plots/trace.h"
#include "session/result/figures.h"
#include "session/run/divergence.h"
#include "session/run/loops.h"
#include "session/storage/checkpoint.h"
#include "session/storage/checkpoint_losses.h"
#include "session/waves/vcd.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// The file that a run takes its first weights from.
class Start {
 public:
  Start(const Workload& workload, const RunOptions& options, const ModelDir& folder)
      : training_(workload.run.mode == Mode::train), checkpoints_(folder.checkpoints()) {
    resumes_ = options.resume && !checkpoints_.empty();
    file_ = resumes_ ? checkpoints_.back() : workload.model.weights_file;
  }

  /// New training takes its names from its data. Anything else must keep those of the weights.
  TableNames names() const {
    if (!file_) return {};
    const TableNames stored = explained([&] { return stored_names(*file_); });
    return training_ && !resumes_ ? TableNames() : stored;
  }

  /// Gives the session its state, and returns the position in the data.
  int64_t load(const Run& run) const {
    Session& session = run.session;
    if (resumes_ && training_) {
      const int64_t position =
          explained([&] { return restore_checkpoint(*file_, session, run.data.data.rows); });
      explained([&] { recall_losses(session.history(), run.result); });
      run.result.files.checkpoint = file_;
      run.numerics.resumed_from_step = session.history().steps;
      return position;
    }
    if (file_) {
      explained([&] { load_weights(*file_, session); });
    } else if (const WeightSource& imported = session.workload().model.imported_weights) {
      load_weights(imported, session);
    } else if (!training_ && !checkpoints_.empty()) {
      run.result.warn("untrained-weights",
                      "the weights are newly initialized, though the folder has a checkpoint",
                      fmt::format("pass --resume to use {}", checkpoints_.back().string()));
    }
    return 0;
  }

 private:
  void recall_losses(History& history, Result& result) const {
    const int64_t missing = recall_earlier_losses(checkpoints_, history.steps, history.losses);
    if (missing == 0) return;
    result.warn("losses-missing",
                fmt::format("the losses of {} earlier steps were in checkpoints that are gone or "
                            "damaged, and are NaN in /loss",
                            format_exact(missing)),
                "see TensorBoard's curve for them; the training itself is as it would have been");
  }

  /// Nobody named the checkpoint of a resume, so an error about it says how to do without it.
  template <typename Read>
  std::invoke_result_t<Read> explained(Read read) const {
    try {
      return read();
    } catch (const InputError& error) {
      if (!resumes_) throw;
      const std::string instead = checkpoints_.size() > 1
                                      ? checkpoints_.end()[-2].filename().string()
                                      : std::string("the start");
      throw InputError({}, "cannot resume: " + error.problem(),
                       fmt::format("if the workload has changed, undo that, or leave out --resume "
                                   "to start afresh; if the file is damaged, remove it to go on "
                                   "from {}",
                                   instead));
    }
  }

  bool training_;
  std::vector<fs::path> checkpoints_;
  bool resumes_;
  std::optional<fs::path> file_;
};

void time_only(const Workload& workload, const RunOptions& options, Result& result) {
  // Whoever passes a flag, which has no line, knows of it. A line in a file is easily overlooked.
  const auto asked = workload.document.find("run.timing_only");
  if (asked && asked->origin().line > 0 &&
      !std::holds_alternative<SyntheticSource>(workload.data.source)) {
    result.warn("data-unread", "the data is not read, since the workload has run.timing_only",
                "remove run.timing_only to compute values");
  }
  CompiledStep compiled(workload, workload.run.mode, /*threads=*/1);
  describe_mapping(compiled, workload.chip, result);
  describe_performance(compiled, workload.chip, workload.run.steps.value_or(1), result);
  write_vcd(workload.run, compiled.program(), workload.chip, compiled.engines, result);
  save_trace(workload.run, compiled.program(), workload.chip, result);
  if (options.plots) plot_program(compiled.program(), workload.chip, result);
}

}  // namespace

void simulate(const Workload& workload, const RunOptions& options, const ModelDir& folder,
              Result& result) {
  if (workload.run.timing_only) return time_only(workload, options, result);

  // The files come before the mapping, which takes longer, so that bad input is refused at once.
  const Mode mode = workload.run.mode;
  const Start start(workload, options, folder);
  const WorkloadData data = WorkloadData::load(workload, start.names());

  Session session(workload, options.threads, options.observer);
  CompiledStep& compiled = session.compiled(mode);
  if (const auto& failure = compiled.stored.failure_to_store) throw InputError(*failure);
  describe_mapping(compiled, workload.chip, result);

  Result::Numerics numerics{.classes = data.names.classes};
  const Run run{session, data, options, folder, result, numerics};
  const int64_t position = start.load(run);
  switch (mode) {
    case Mode::train: train(run, position); break;
    case Mode::eval: evaluate(run); break;
    case Mode::predict: predict(run); break;
  }
  if (options.observer != nullptr) {
    options.observer->after_run(session);
  } else {
    warn_of_saturation(session, result);
  }
  describe_performance(compiled, workload.chip, session.history().steps, result);
  describe_numerics(session, std::move(numerics), result);
  write_vcd(workload.run, compiled.program(), workload.chip, compiled.engines, result);
  save_trace(workload.run, compiled.program(), workload.chip, result);
  // An observer has seen more of the numbers than one further step would show.
  const bool may_step = options.observer == nullptr && result.status != Status::interrupted;
  if (options.plots) plot_run(session, mode, result, may_step ? &data.data : nullptr);
}

}  // namespace wafersim

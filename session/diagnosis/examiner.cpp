#include "session/diagnosis/examiner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "session/diagnosis/fault_finder.h"
#include "session/diagnosis/format_table.h"

namespace wafersim {
namespace {

// Every step is examined until so many values have been, which takes some tenths of a second. An
// op counts as at least so many. After that the steps are far enough apart to cost little.
constexpr int64_t kValuesInFull = 10'000'000;
constexpr int64_t kLeastValuesOfOp = 500;
constexpr int64_t kStepsApart = 64;

constexpr size_t kMostHarmlessFaults = 3;
constexpr float kExplosion = 100;

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

double departure_from(const RightAnswer& right, const StepOutput& output) {
  Deviation deviation;
  for (size_t i = 0; i < right.values.size(); ++i) {
    const auto& values = output.predictions.empty() ? output.losses : output.predictions[i];
    deviation += Deviation::of(values, std::span(*right.values[i]).first(values.size()));
  }
  return deviation.worst();
}

/// The shadow may have a loss for the step in which the run's was not finite.
bool has_exploded(std::vector<float> losses, const RightAnswer& shadow) {
  for (const SharedValues& of_rows : shadow.values) {
    losses.push_back(std::reduce(of_rows->begin(), of_rows->end()) / float(of_rows->size()));
  }
  return losses.front() > 0 && std::ranges::any_of(losses, [&](float loss) {
           return std::isfinite(loss) && loss > kExplosion * losses.front();
         });
}

}  // namespace

void Examiner::before_step(Session& session, const Batch& batch) {
  std::span<Variable> variables = session.variables();
  if (session.workload().run.mode == Mode::train) {
    saved_.assign(variables.begin(), variables.end());
    variables = saved_;
  }
  record_ = {session.history().steps, batch, session.step_state(), session.random_key(), variables};
}

void Examiner::after_step(Session& session, const StepOutput& output) {
  skipped_ = output.skipped;
  is_routine_skip_ =
      skipped_ && session.workload().precision.scaling == Precision::Scaling::dynamic;
  if (options_.expected != nullptr && options_.expected->step == record_.step) {
    departure_ = departure_from(*options_.expected, output);
  }
  if (is_due(output)) examine(session);
}

void Examiner::after_run(Session& session) {
  if (record_.batch.rows == 0) return;
  if (found_.steps_examined.empty() || found_.steps_examined.back() != record_.step)
    examine(session);
  shadow_.reset();  // It refers to the session.
  loss_exploded_ = session.workload().run.mode == Mode::train &&
                   has_exploded(session.history().losses, right_answer_);
  if (options_.tries_formats && found_.formats.empty()) {
    found_.formats_step = record_.step;
    found_.formats = try_formats(session.workload(), record_, options_.threads);
  }
}

bool Examiner::is_due(const StepOutput& output) {
  bool is_new = !all_finite(output.losses) || !std::ranges::all_of(output.predictions, all_finite);
  for (int layer = 0; layer < std::ssize(output.counts.layers); ++layer) {
    for (const Quantity quantity : kQuantities) {
      if (is_routine_skip_ && quantity != Quantity::activations) continue;
      if (!left_range(output.counts.layers[layer][quantity])) continue;
      is_new |= seen_out_of_range_.emplace(layer, quantity).second;
    }
  }
  // Whatever follows such a fault only inherits it.
  if (std::ranges::any_of(harmful_, &Fault::leaves_range)) is_new = false;
  return is_new || (record_.step >= next_due_ && !is_routine_skip_);
}

void Examiner::examine(Session& session) {
  const Workload& workload = session.workload();
  const CompiledStep& compiled = session.compiled(workload.run.mode);
  const StepGraph& graph = compiled.step;
  if (!shadow_) {
    profiler_.emplace(shadow_.emplace(workload, compiled, options_.threads).step(), graph,
                      workload.precision);
    found_.layers.resize(graph.graph.layers.size());
  }

  const auto outputs = graph.predictions.empty() ? std::vector{*graph.losses} : graph.predictions;
  RightAnswer answer{record_.step, std::vector<SharedValues>(outputs.size())};
  FaultFinder finder(shadow_->step(), graph, record_, skipped_);
  shadow_->run(record_, [&](const OpTrace& trace) {
    finder.add(trace);
    const bool is_forward = trace.step.section_of(trace.index).phase == Fault::Phase::forward;
    if (is_forward || !is_routine_skip_) profiler_->add(trace, found_.layers);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == trace.id()) answer.values[i] = trace.result().shadow;
    }
    values_examined_ += std::max(trace.deviation.count, kLeastValuesOfOp);
  });
  found_.steps_examined.push_back(record_.step);
  next_due_ = record_.step + (values_examined_ < kValuesInFull ? 1 : kStepsApart);

  const bool had_found_harm = has_found_harm();
  std::vector<Fault> faults = std::move(finder).faults();
  std::ranges::stable_partition(faults, &Fault::leaves_range);
  suspect_.reset();
  if (!faults.empty() && faults.front().leaves_range) suspect_ = faults.front();
  for (Fault& fault : faults) file(std::move(fault));
  if (had_found_harm || !has_found_harm()) return;

  right_answer_ = std::move(answer);
  if (options_.tries_formats) {
    found_.formats_step = record_.step;
    found_.formats = try_formats(workload, record_, options_.threads);
  }
}

/// Keeps the first harmful fault, and after it only the first that leaves the range.
void Examiner::file(Fault fault) {
  if (is_routine_skip_ && fault.phase != Fault::Phase::forward) return;
  if (std::ranges::any_of(harmful_, &Fault::leaves_range)) return;
  if (fault.is_harmful) {
    if (harmful_.empty() || fault.leaves_range) harmful_.push_back(std::move(fault));
  } else if (harmless_.size() < kMostHarmlessFaults &&
             std::ranges::count(harmless_, fault.rule, &Fault::rule) == 0) {
    harmless_.push_back(std::move(fault));
  }
}

Diagnosis Examiner::diagnosis(bool diverged) const {
  Diagnosis diagnosis = found_;
  diagnosis.faults = harmful_;
  if (diverged && suspect_ && std::ranges::none_of(harmful_, &Fault::leaves_range)) {
    diagnosis.faults.emplace_back(*suspect_).is_harmful = true;
  }
  for (const Fault& fault : harmless_) {
    if (std::ranges::count(diagnosis.faults, fault.rule, &Fault::rule) == 0) {
      diagnosis.faults.push_back(fault);
    }
  }
  return diagnosis;
}

}  // namespace wafersim

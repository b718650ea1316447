#include "session/session.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/host_memory.h"

namespace wafersim {
namespace {

/// Lends variables to a step's tensors without copying them, and takes them back come what may.
class Loan {
 public:
  Loan(std::span<Variable> variables, const StepGraph& step, TensorValues& values)
      : variables_(variables), step_(step), values_(values) {
    swap();
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { swap(); }

 private:
  void swap() {
    for (size_t i = 0; i < step_.variables.size(); ++i) {
      variables_[i].values.swap(values_[step_.variables[i].tensor]);
    }
  }

  std::span<Variable> variables_;
  const StepGraph& step_;
  TensorValues& values_;
};

LossScaler loss_scaler_for(const Workload& workload) {
  if (workload.precision.scaling == Precision::Scaling::dynamic) {
    return LossScaler(workload.precision.loss_scaling);
  }
  return LossScaler::fixed(workload.precision.loss_scale);
}

double bytes_of_values(const Dataflow& dataflow) {
  std::vector<bool> made(dataflow.tensors.size());
  for (const Primitive& primitive : dataflow.primitives) {
    for (const Access& output : primitive.outputs) made[output.tensor] = true;
  }
  double needed = 0;
  for (size_t id = 0; id < made.size(); ++id) {
    const Tensor& tensor = dataflow.tensors[id];
    if (!made[id] && tensor.lifetime == Lifetime::temporary) continue;
    needed += double(element_count(tensor.shape)) * sizeof(float);
  }
  return needed;
}

/// Counts what the weights met when their given values were rounded.
void count_given_weights(std::span<const Variable> variables, const StepGraph& step,
                         StepCounts& counts) {
  const std::optional<StepCounts::Site> later = std::exchange(counts.first, std::nullopt);
  for (size_t i = 0; i < step.variables.size(); ++i) {
    const Tensor& tensor = step.graph.tensors[step.variables[i].tensor];
    for (const Variable::Lost& lost : variables[i].lost) {
      counts.add(
          tensor.layer, tensor.kind,
          lost.is_too_large() ? NumericCounts{.overflows = 1} : NumericCounts{.underflows = 1});
    }
  }
  if (!counts.first) counts.first = later;
}

/// Keeps an onset for as long as what it did may be in the weights.
void note_onset(const StepOutput& output, History& history) {
  if (history.onset && history.onset->reached_weights) return;
  history.onset.reset();
  if (!output.counts.first) return;
  const auto in_update = [](const LayerCounts& layer) {
    return left_range(layer[Quantity::gradients]) || left_range(layer[Quantity::weights]);
  };
  history.onset = {history.steps, *output.counts.first,
                   !output.skipped && std::ranges::any_of(output.counts.layers, in_update)};
}

std::vector<float> unpadded(const std::vector<float>& all, const Batch& batch,
                            const Workload& workload) {
  const int64_t row_size = std::ssize(all) / workload.data.batch_size;
  return {all.begin(), all.begin() + batch.rows * row_size};
}

void read_losses(const StepGraph& step, const TensorValues& values, const Batch& batch,
                 const Workload& workload, StepOutput& output) {
  if (step.losses) output.losses = unpadded(values[*step.losses], batch, workload);
  if (step.overflow) output.skipped = values[*step.overflow].front() != 0;
}

}  // namespace

double StepOutput::mean_loss() const {
  return std::accumulate(losses.begin(), losses.end(), 0.0) / double(losses.size());
}

Session::Session(Workload workload, int threads, StepObserver* observer)
    : workload_(std::move(workload)),
      threads_(threads),
      observer_(observer),
      loss_scaler_(loss_scaler_for(workload_)) {
  history_.counts.resize(workload_.model.layers.size() + 1);
}

StepOutput Session::step(Mode mode, const Batch& batch) {
  if (observer_ != nullptr) observer_->before_step(*this, batch);
  if (mode == Mode::train) unfinished_.reset();
  StepOutput output = execute(mode, batch, &Engines::run);
  record(mode, output);
  if (observer_ != nullptr) observer_->after_step(*this, output);
  return output;
}

void Session::record(Mode mode, StepOutput& output) {
  if (history_.steps == 0) count_given_weights(variables_, compiled(mode).step, output.counts);
  note_onset(output, history_);
  ++history_.steps;
  if (mode == Mode::train) {
    ++(output.skipped ? history_.skipped_steps : history_.updates);
    loss_scaler_.update(output.skipped);
  }
  if (!output.losses.empty()) history_.losses.push_back(float(output.mean_loss()));
  for (size_t layer = 0; layer < output.counts.layers.size(); ++layer) {
    for (const Quantity quantity : kQuantities) {
      history_.counts[layer][quantity] += output.counts.layers[layer][quantity];
    }
  }
}

StepOutput Session::forward(const Batch& batch, std::optional<int64_t> draw) {
  auto& [compiled, values] = with_values(Mode::train);
  const StepGraph& step = compiled->step;
  if (!split_) split_.emplace(*compiled, workload_.model);
  unfinished_.reset();
  feed_inputs(workload_, step, batch, values);
  unfinished_ = {.rows = batch.rows,
                 .key = draw ? RandomKey{workload_.run.seed, *draw} : random_key()};
  run_part(SplitStep::Part::forward);

  StepOutput output{.counts = unfinished_->output.counts};
  for (const ModelOutput& each : workload_.model.outputs) {
    output.predictions.push_back(
        unpadded(values[step.layer_outputs[each.layer]], batch, workload_));
  }
  return output;
}

StepOutput Session::backward(const Batch& batch, double factor) {
  if (!unfinished_ || unfinished_->last != SplitStep::Part::forward ||
      unfinished_->rows != batch.rows) {
    throw InputError({}, "there is no forward pass of these rows to go back through",
                     "call forward once before each backward");
  }
  auto& [compiled, values] = with_values(Mode::train);
  feed_labels(compiled->step, batch, factor, values);
  run_part(SplitStep::Part::backward);
  read_losses(compiled->step, values, batch, workload_, unfinished_->output);
  return unfinished_->output;
}

std::span<const float> Session::gradient(size_t variable) {
  const auto& [compiled, values] = with_values(Mode::train);
  const std::optional<TensorId> id = compiled->step.variables.at(variable).gradient;
  return id ? std::span(values[*id]) : std::span<const float>();
}

StepOutput Session::update() { return finish_with(SplitStep::Part::update); }

StepOutput Session::update_statistics() { return finish_with(SplitStep::Part::statistics); }

void Session::run_part(SplitStep::Part part) {
  auto& [compiled, values] = with_values(Mode::train);
  feed_scalars(compiled->step, step_state(), values);
  const Loan loan(variables_, compiled->step, values);
  split_->run(part, values, unfinished_->key, unfinished_->output.counts);
  unfinished_->last = part;
}

StepOutput Session::finish_with(SplitStep::Part part) {
  if (!unfinished_ || unfinished_->last != SplitStep::Part::backward) {
    throw InputError({}, "there are no gradients to update the weights with",
                     "call forward and backward before each update");
  }
  run_part(part);
  StepOutput output = std::exchange(unfinished_, std::nullopt)->output;
  record(Mode::train, output);
  return output;
}

StepOutput Session::score(const Batch& batch) {
  return execute(Mode::eval, batch, &Engines::run_untimed);
}

CompiledStep& Session::compiled(Mode mode) {
  auto& compiled = stages_[size_t(mode)].compiled;
  if (!compiled) compiled = std::make_unique<CompiledStep>(workload_, mode, threads_);
  return *compiled;
}

std::span<Variable> Session::variables() {
  with_values(workload_.run.mode);
  return variables_;
}

Session::Stage& Session::with_values(Mode mode) {
  Stage& stage = stages_[size_t(mode)];
  if (!stage.values.empty()) return stage;

  const StepGraph& step = compiled(mode).step;
  const Dataflow& dataflow = stage.compiled->program().dataflow;
  require_host_memory(bytes_of_values(dataflow), workload_.model.origin, "the model's values",
                      "pass --timing-only, which needs no values, or use a smaller model or batch");
  // Every mode lists the same weights first, and only training has more.
  for (size_t i = variables_.size(); i < step.variables.size(); ++i) {
    variables_.push_back(Variable::initial(step, step.variables[i], workload_.run.seed));
  }
  stage.values.resize(dataflow.tensors.size());
  return stage;
}

StepState Session::step_state() const {
  return {
      .learning_rate = learning_rate_.value_or(workload_.optimizer.learning_rate(history_.updates)),
      .updates = history_.updates,
      .loss_scale = loss_scaler_.scale()};
}

RandomKey Session::random_key() const {
  return {workload_.run.seed, history_.updates + history_.skipped_steps};
}

StepOutput Session::execute(Mode mode, const Batch& batch, EngineCall call) {
  Stage& stage = with_values(mode);
  const StepGraph& step = stage.compiled->step;
  feed(workload_, step, batch, step_state(), stage.values);

  const Loan loan(variables_, step, stage.values);
  // Noise that acts outside training is new in each step, and leaves training's own as it is.
  const bool draws = mode != Mode::train &&
                     std::ranges::count(step.graph.ops, Function::random, &Op::function) > 0;
  const RandomKey key = draws ? RandomKey{~workload_.run.seed, steps_with_draws_++} : random_key();
  StepOutput output{.counts = (stage.compiled->engines.*call)(stage.values, key)};

  read_losses(step, stage.values, batch, workload_, output);
  for (const TensorId id : step.predictions) {
    output.predictions.push_back(unpadded(stage.values[id], batch, workload_));
  }
  return output;
}

}  // namespace wafersim

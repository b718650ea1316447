#include "session/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/units.h"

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

/// Refuses at once what would otherwise swap until the kernel kills it.
void require_host_memory(const Dataflow& dataflow, const Origin& model) {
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
  const double present = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
  if (needed <= present) return;
  throw InputError(model,
                   fmt::format("the model's values take {} of this computer's memory, which has {}",
                               format_bytes(needed), format_bytes(present)),
                   "pass --timing-only, which needs no values, or use a smaller model or batch");
}

/// Fills a batched tensor. The padding repeats the rows, so it brings no fault of its own.
void pad_into(std::vector<float>& out, const Tensor& tensor, std::span<const float> given,
              int64_t rows) {
  const int64_t size = element_count(tensor.shape);
  const int64_t row_size = size / tensor.shape.front();
  if (std::ssize(given) != rows * row_size) {
    throw InputError(
        {}, fmt::format("a batch of {} rows has {} values for {}", rows, given.size(), tensor.name),
        fmt::format("give {} for each row", row_size));
  }
  out.resize(size);
  for (int64_t at = 0; at < size; at += std::ssize(given)) {
    std::copy_n(given.begin(), std::min(std::ssize(given), size - at), out.begin() + at);
  }
}

}  // namespace

void refuse_short_batch_if_mixed(const Model& model) {
  for (const Layer& layer : model.layers) {
    if (!layer.mixes_samples || !layer.trainable) continue;
    throw InputError(model.origin,
                     fmt::format("a batch is short, and the rows that pad it would enter the "
                                 "statistics of '{}'",
                                 layer.name),
                     "set data.drop_remainder: true, or a batch size that divides the rows");
  }
}

double StepOutput::mean_loss() const {
  return std::accumulate(losses.begin(), losses.end(), 0.0) / double(losses.size());
}

Session::Session(Workload workload, int threads)
    : workload_(std::move(workload)), threads_(threads), loss_scaler_(loss_scaler_for(workload_)) {
  history_.counts.resize(workload_.model.layers.size() + 1);
}

StepOutput Session::step(Mode mode, const Batch& batch) {
  StepOutput output = execute(mode, batch, &Engines::run);
  ++history_.steps;
  if (mode == Mode::train) {
    ++(output.skipped ? history_.skipped_steps : history_.updates);
    loss_scaler_.update(output.skipped);
  }
  if (!output.losses.empty()) history_.losses.push_back(float(output.mean_loss()));
  for (size_t layer = 0; layer < output.counts.size(); ++layer) {
    history_.counts[layer] += output.counts[layer];
  }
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
  require_host_memory(dataflow, workload_.model.origin);
  // Every mode lists the same weights first, and only training has more.
  for (size_t i = variables_.size(); i < step.variables.size(); ++i) {
    variables_.push_back(Variable::initial(step, step.variables[i], workload_.run.seed));
  }
  stage.values.resize(dataflow.tensors.size());
  return stage;
}

void Session::feed(Stage& stage, const Batch& batch) const {
  const int64_t batch_size = workload_.data.batch_size;
  if (batch.rows < 1 || batch.rows > batch_size) {
    throw InputError({}, fmt::format("a batch has {} rows", batch.rows),
                     fmt::format("give from 1 to {}, the batch size", batch_size));
  }
  const StepGraph& step = stage.compiled->step;
  const auto fill = [&](const std::vector<TensorId>& ids, const auto& given, const char* what) {
    if (given.size() != ids.size()) {
      throw InputError({}, fmt::format("a batch has {} {}", given.size(), what),
                       fmt::format("give the {} that the model takes", ids.size()));
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      pad_into(stage.values[ids[i]], step.graph.tensors[ids[i]], given[i], batch.rows);
    }
  };
  fill(step.inputs, batch.inputs, "inputs");
  if (step.losses) fill(step.labels, batch.labels, "sets of labels");
  if (const auto id = step.sample_weights) {
    if (batch.rows < batch_size) refuse_short_batch_if_mixed(workload_.model);
    stage.values[*id].assign(batch.rows, 1 / float(batch.rows));
    stage.values[*id].resize(batch_size);
  }
  const StepState state{.learning_rate = workload_.optimizer.learning_rate(history_.updates),
                        .updates = history_.updates,
                        .loss_scale = loss_scaler_.scale()};
  for (const StepGraph::Scalar& scalar : step.scalars) {
    stage.values[scalar.tensor] = {float(scalar.value(state))};
  }
}

StepOutput Session::execute(Mode mode, const Batch& batch, EngineCall call) {
  Stage& stage = with_values(mode);
  const StepGraph& step = stage.compiled->step;
  feed(stage, batch);

  const Loan loan(variables_, step, stage.values);
  const RandomKey key{workload_.run.seed, history_.updates + history_.skipped_steps};
  StepOutput output{.counts = (stage.compiled->engines.*call)(stage.values, key)};

  const auto unpadded = [&](TensorId id) {
    const std::vector<float>& all = stage.values[id];
    const int64_t row_size = std::ssize(all) / workload_.data.batch_size;
    return std::vector(all.begin(), all.begin() + batch.rows * row_size);
  };
  if (step.losses) output.losses = unpadded(*step.losses);
  for (const TensorId id : step.predictions) output.predictions.push_back(unpadded(id));
  if (step.overflow) output.skipped = stage.values[*step.overflow].front() != 0;
  return output;
}

}  // namespace wafersim

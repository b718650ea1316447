#include "session/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "graph/model/host_layers.h"

namespace wafersim {
namespace {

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

void fill_batched(const StepGraph& step, const std::vector<TensorId>& ids,
                  const std::vector<std::vector<float>>& given, int64_t rows, const char* what,
                  TensorValues& values) {
  if (given.size() != ids.size()) {
    throw InputError({}, fmt::format("a batch has {} {}", given.size(), what),
                     fmt::format("give the {} that the model takes", ids.size()));
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    pad_into(values[ids[i]], step.graph.tensors[ids[i]], given[i], rows);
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

void feed_inputs(const Workload& workload, const StepGraph& step, const Batch& batch,
                 TensorValues& values) {
  const int64_t batch_size = workload.data.batch_size;
  if (batch.rows < 1 || batch.rows > batch_size) {
    throw InputError({}, fmt::format("a batch has {} rows", batch.rows),
                     fmt::format("give from 1 to {}, the batch size", batch_size));
  }
  if (step.sample_weights && batch.rows < batch_size) refuse_short_batch_if_mixed(workload.model);
  fill_batched(step, step.inputs, batch.inputs, batch.rows, "inputs", values);
  for (const HostChain& chain : host_chains(workload.model)) {
    std::vector<float>& rows = values[step.inputs[chain.front().number]];
    rows = through_host_layers(workload.model, chain, std::move(rows));
  }
}

void feed_labels(const StepGraph& step, const Batch& batch, double loss_factor,
                 TensorValues& values) {
  if (!step.losses) return;
  fill_batched(step, step.labels, batch.labels, batch.rows, "sets of labels", values);
  if (const auto id = step.sample_weights) {
    values[*id].assign(batch.rows, float(loss_factor) / float(batch.rows));
    values[*id].resize(step.graph.tensors[*id].shape.front());
  }
}

void feed_scalars(const StepGraph& step, const StepState& state, TensorValues& values) {
  for (const StepGraph::Scalar& scalar : step.scalars) {
    values[scalar.tensor] = {float(scalar.value(state))};
  }
}

void feed(const Workload& workload, const StepGraph& step, const Batch& batch,
          const StepState& state, TensorValues& values) {
  feed_inputs(workload, step, batch, values);
  feed_labels(step, batch, /*loss_factor=*/1, values);
  feed_scalars(step, state, values);
}

}  // namespace wafersim

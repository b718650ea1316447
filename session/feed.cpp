#include "session/feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "graph/host_layers.h"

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

void feed(const Workload& workload, const StepGraph& step, const Batch& batch,
          const StepState& state, TensorValues& values) {
  const int64_t batch_size = workload.data.batch_size;
  if (batch.rows < 1 || batch.rows > batch_size) {
    throw InputError({}, fmt::format("a batch has {} rows", batch.rows),
                     fmt::format("give from 1 to {}, the batch size", batch_size));
  }
  const auto fill = [&](const std::vector<TensorId>& ids, const auto& given, const char* what) {
    if (given.size() != ids.size()) {
      throw InputError({}, fmt::format("a batch has {} {}", given.size(), what),
                       fmt::format("give the {} that the model takes", ids.size()));
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      pad_into(values[ids[i]], step.graph.tensors[ids[i]], given[i], batch.rows);
    }
  };
  fill(step.inputs, batch.inputs, "inputs");
  for (int input = 0; const TensorId id : step.inputs) {
    values[id] = through_host_layers(workload.model, input++, std::move(values[id]));
  }
  if (step.losses) fill(step.labels, batch.labels, "sets of labels");
  if (const auto id = step.sample_weights) {
    if (batch.rows < batch_size) refuse_short_batch_if_mixed(workload.model);
    values[*id].assign(batch.rows, 1 / float(batch.rows));
    values[*id].resize(batch_size);
  }
  for (const StepGraph::Scalar& scalar : step.scalars) {
    values[scalar.tensor] = {float(scalar.value(state))};
  }
}

}  // namespace wafersim

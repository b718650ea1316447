#include "session/diagnosis/format_table.h"

#include <numeric>
#include <string>
#include <utility>

#include "mapping/primitives.h"

namespace wafersim {
namespace {

/// What a step gave, without the rows that pad its batch.
struct StepEffect {
  NumericCounts counts;
  std::vector<float> losses;
  std::vector<float> predictions;
  std::vector<float> updates;  ///< Of the weights.

  const std::vector<float>& outputs() const { return predictions.empty() ? losses : predictions; }
};

StepEffect take_step(const Workload& workload, const Precision& precision, const StepRecord& record,
                     int threads) {
  const StepGraph step = build_step_graph(workload.model, precision, workload.optimizer,
                                          workload.run.mode, workload.data.batch_size);
  const Dataflow dataflow = lower_to_primitives(step.graph);
  TensorValues values(dataflow.tensors.size());
  feed(workload, step, record.batch, record.state, values);

  StepEffect effect;
  for (size_t i = 0; i < step.variables.size(); ++i) {
    const TensorId id = step.variables[i].tensor;
    values[id] = given_values(record.variables[i]);
    effect.counts += round_in_place(dataflow.tensors[id].format, values[id]).counts;
  }
  for (const LayerCounts& layer : ValuesEngine(dataflow, threads).run(values, record.key).layers) {
    effect.counts += total_of(layer);
  }

  const auto append_rows = [&](TensorId id, std::vector<float>& all) {
    const int64_t size = std::ssize(values[id]) / workload.data.batch_size * record.batch.rows;
    all.insert(all.end(), values[id].begin(), values[id].begin() + size);
  };
  if (step.losses) append_rows(*step.losses, effect.losses);
  for (const TensorId id : step.predictions) append_rows(id, effect.predictions);
  for (size_t i = 0; workload.run.mode == Mode::train && i < step.variables.size(); ++i) {
    if (!record.variables[i].is_weight()) continue;
    const std::vector<float>& next = values[step.variables[i].tensor];
    const std::vector<float> old = given_values(record.variables[i]);
    for (size_t at = 0; at < next.size(); ++at) effect.updates.push_back(next[at] - old[at]);
  }
  return effect;
}

/// Each with its name.
std::vector<std::pair<std::string, Precision>> precisions_of(const Workload& workload) {
  const Precision& given = workload.precision;
  std::vector<std::pair<std::string, Precision>> all;
  bool has_given = false;
  for (const auto& [name, format] : workload.chip.numerics.formats) {
    Precision precision = given;
    precision.layers.clear();
    precision.policy = {format.bits() == kFloat32.bits() ? name : std::string(kMixedPrefix) + name,
                        format, format.bits() == kFloat32.bits() ? format : kFloat32};
    has_given |= precision.policy.name == given.policy.name && given.layers.empty();
    all.emplace_back(precision.policy.name, precision);
  }
  if (!has_given)
    all.emplace_back(given.policy.name + (given.layers.empty() ? "" : " as given"), given);
  return all;
}

}  // namespace

std::vector<FormatTrial> try_formats(const Workload& workload, const StepRecord& record,
                                     int threads) {
  const StepEffect right = take_step(workload, Precision{}, record, threads);
  std::vector<FormatTrial> trials;
  for (const auto& [name, precision] : precisions_of(workload)) {
    const StepEffect effect = take_step(workload, precision, record, threads);
    FormatTrial& trial = trials.emplace_back(FormatTrial{name, effect.counts});
    trial.output_error = Deviation::of(effect.outputs(), right.outputs()).relative();
    if (!effect.losses.empty()) {
      trial.loss = std::accumulate(effect.losses.begin(), effect.losses.end(), 0.0) /
                   double(effect.losses.size());
    }
    if (!effect.updates.empty()) {
      trial.update_error = Deviation::of(effect.updates, right.updates).relative();
    }
  }
  return trials;
}

}  // namespace wafersim

#include "session/split_step.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "mapping/primitives.h"

namespace wafersim {
namespace {

std::vector<int> makers_in(const Dataflow& dataflow) {
  const auto is_variable = [&](const Access& access) {
    return dataflow.tensors[access.tensor].lifetime == Lifetime::variable;
  };
  std::vector<int> makers(dataflow.tensors.size(), -1);
  for (int index = 0; const Primitive& primitive : dataflow.primitives) {
    if (std::ranges::none_of(primitive.outputs, is_variable)) {
      for (const Access& output : primitive.outputs) makers[output.tensor] = index;
    }
    ++index;
  }
  return makers;
}

std::vector<int> places_of_false(const std::vector<bool>& flags) {
  std::vector<int> places;
  for (int place = 0; place < std::ssize(flags); ++place) {
    if (!flags[place]) places.push_back(place);
  }
  return places;
}

}  // namespace

SplitStep::SplitStep(CompiledStep& compiled, const Model& model)
    : compiled_(compiled), makers_(makers_in(compiled.program().dataflow)) {
  const StepGraph& step = compiled.step;
  std::vector<TensorId> outputs;
  for (const ModelOutput& output : model.outputs)
    outputs.push_back(step.layer_outputs[output.layer]);
  std::vector<TensorId> gradients{*step.losses};
  if (step.overflow) gradients.push_back(*step.overflow);
  std::vector<TensorId> statistics;
  for (const StepGraph::Variable& variable : step.variables) {
    if (variable.gradient) gradients.push_back(*variable.gradient);
    if (variable.is_statistic) statistics.push_back(variable.tensor);
  }

  std::vector<bool> done(compiled.program().dataflow.primitives.size());
  parts_.push_back(plan(outputs, done));
  parts_.push_back(plan(gradients, done));
  parts_.push_back({places_of_false(done)});
  parts_.push_back(plan(statistics, done));
}

SplitStep::Work SplitStep::plan(std::span<const TensorId> wanted, std::vector<bool>& done) const {
  const Graph& graph = compiled_.step.graph;
  const std::vector<Primitive>& primitives = compiled_.program().dataflow.primitives;
  std::vector<bool> needed(makers_.size());
  Graph aside{graph.layers, graph.tensors};
  for (const TensorId id : wanted) {
    needed[id] = true;
    Lifetime& lifetime = aside.tensors[id].lifetime;
    if (lifetime == Lifetime::temporary) lifetime = Lifetime::output;
  }
  for (const Op& op : graph.ops | std::views::reverse) {
    if (!needed[op.output.tensor] || makers_[op.output.tensor] >= 0) continue;
    aside.ops.push_back(op);
    for (const Access& input : op.inputs) needed[input.tensor] = true;
  }
  std::ranges::reverse(aside.ops);

  Work work{.aside = lower_to_primitives(aside)};
  for (int index = int(primitives.size()) - 1; index >= 0; --index) {
    const auto is_needed = [&](const Access& made) {
      return needed[made.tensor] && makers_[made.tensor] == index;
    };
    if (done[index] || std::ranges::none_of(primitives[index].outputs, is_needed)) continue;
    done[index] = true;
    work.primitives.push_back(index);
    for (const Access& input : primitives[index].inputs) needed[input.tensor] = true;
  }
  std::ranges::reverse(work.primitives);
  return work;
}

void SplitStep::run(Part part, TensorValues& values, RandomKey key, StepCounts& counts) {
  const auto& [primitives, aside] = parts_[size_t(part)];
  compiled_.engines.run_part(primitives, values, key, counts);
  if (aside.primitives.empty()) return;
  std::vector<int> all(aside.primitives.size());
  std::iota(all.begin(), all.end(), 0);
  ValuesEngine(aside, /*threads=*/1).run_part(all, values, key, counts);
}

}  // namespace wafersim

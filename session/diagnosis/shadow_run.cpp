#include "session/diagnosis/shadow_run.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace wafersim {
namespace {

SharedValues owning(std::vector<float> values) {
  return std::make_shared<std::vector<float>>(std::move(values));
}

SharedValues borrowing(std::vector<float>& values) { return {SharedValues(), &values}; }

/// Whether the result has its operand's values in the same order.
bool only_passes_on(const Dataflow& dataflow, const Primitive& op) {
  const Access& output = op.outputs.front();
  const Tensor& made = dataflow.tensors[output.tensor];
  if (!made.mask.empty()) return false;
  return op.kind == Primitive::Kind::move ||
         (function_of(op) == Function::cast && made.format == kFloat32 &&
          op.inputs[0].axes == output.axes && op.inputs[0].windows.empty());
}

}  // namespace

ShadowRun::ShadowRun(const Workload& workload, const CompiledStep& compiled, int threads)
    : workload_(workload),
      graph_(compiled.step),
      step_(compiled.step, compiled.program().dataflow),
      engine_(step_.as_run, threads),
      float32_engine_(step_.in_float32, threads) {}

void ShadowRun::run(const StepRecord& record, const std::function<void(const OpTrace&)>& visit) {
  give(record);
  std::optional<StepSection> section;
  for (int index = 0; index < std::ssize(step_.roles); ++index) {
    if (const StepSection now = step_.section_of(index); now != section) {
      leave_section();
      section = now;
    }
    const NumericCounts counts = run_op(index, record.key);
    const Versions& made = values_[step_.output_of(index)];
    SharedValues exact;
    visit({step_, index, values_, counts, Deviation::of(*made.run, *made.shadow),
           [&]() -> const std::vector<float>& {
             if (!exact) exact = in_float32(index, &Versions::run, record.key);
             return *exact;
           }});

    const auto drop_if_done = [&](TensorId id) {
      if (id != UnfusedStep::kNone && step_.last_use[id] == index) values_[id] = {};
    };
    for (const Access& input : step_.as_run.primitives[index].inputs) drop_if_done(input.tensor);
    drop_if_done(step_.roles[index].replaces);
    drop_if_done(step_.output_of(index));
  }
}

void ShadowRun::give(const StepRecord& record) {
  values_.assign(step_.as_run.tensors.size(), {});
  const auto give_one = [&](TensorId id, const SharedValues& given) {
    if (step_.maker[id] < 0) return;
    values_[step_.as_run.primitives[step_.maker[id]].inputs[0].tensor] = {given, given, given};
  };

  TensorValues inputs(graph_.graph.tensors.size());
  feed(workload_, graph_, record.batch, record.state, inputs);
  for (TensorId id = 0; id < std::ssize(inputs); ++id) {
    if (!inputs[id].empty()) give_one(id, owning(std::move(inputs[id])));
  }
  for (size_t i = 0; i < graph_.variables.size(); ++i) {
    Variable& variable = record.variables[i];
    give_one(graph_.variables[i].tensor,
             variable.lost.empty() ? borrowing(variable.values) : owning(given_values(variable)));
  }
}

NumericCounts ShadowRun::run_op(int index, RandomKey key) {
  const Primitive& op = step_.as_run.primitives[index];
  const TensorId id = step_.output_of(index);
  const auto agree = [&](Version one, Version other) {
    return std::ranges::all_of(op.inputs, [&](const Access& input) {
      return values_[input.tensor].*one == values_[input.tensor].*other;
    });
  };
  const bool is_float32 = step_.as_run.tensors[id].format == kFloat32 && op.sum_format == kFloat32;

  NumericCounts counts;
  Versions& made = values_[id];
  made.run = compute(index, /*as_run=*/true, &Versions::run, key, counts);
  made.local = is_float32 && agree(&Versions::local, &Versions::run)
                   ? made.run
                   : in_float32(index, &Versions::local, key);
  made.shadow = agree(&Versions::shadow, &Versions::local)
                    ? made.local
                    : in_float32(index, &Versions::shadow, key);
  made_in_section_.push_back(id);
  return counts;
}

SharedValues ShadowRun::compute(int index, bool as_run, Version operands, RandomKey key,
                                NumericCounts& counts) {
  const Dataflow& dataflow = as_run ? step_.as_run : step_.in_float32;
  const Primitive& op = dataflow.primitives[index];
  if (only_passes_on(dataflow, op)) return values_[op.inputs[0].tensor].*operands;

  std::vector<float*> inputs;
  for (const Access& input : op.inputs) inputs.push_back((values_[input.tensor].*operands)->data());
  SharedValues result =
      owning(std::vector<float>(element_count(dataflow.tensors[step_.output_of(index)].shape)));
  counts = (as_run ? engine_ : float32_engine_).run_on(index, inputs, result->data(), key);
  return result;
}

SharedValues ShadowRun::in_float32(int index, Version operands, RandomKey key) {
  NumericCounts ignored;
  return compute(index, /*as_run=*/false, operands, key, ignored);
}

void ShadowRun::leave_section() {
  for (const TensorId id : std::exchange(made_in_section_, {})) values_[id].local = values_[id].run;
}

}  // namespace wafersim

#include "session/diagnosis/unfused_step.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace wafersim {
namespace {

/// Without the ops that lead to no output and no variable.
std::vector<Op> live_ops(const Graph& graph) {
  std::vector<bool> needed;
  for (const Tensor& tensor : graph.tensors)
    needed.push_back(tensor.lifetime != Lifetime::temporary);
  std::vector<Op> live;
  for (const Op& op : graph.ops | std::views::reverse) {
    if (!needed[op.output.tensor]) continue;
    live.push_back(op);
    for (const Access& input : op.inputs) needed[input.tensor] = true;
  }
  std::ranges::reverse(live);
  return live;
}

/// Makes single numbers of the constants that only element-wise ops read.
void shrink_constants(std::vector<Op>& ops, std::vector<Tensor>& tensors) {
  std::vector<bool> shrinks(tensors.size());
  for (const Op& op : ops) {
    const TensorId made = op.output.tensor;
    shrinks[made] =
        op.function == Function::constant && tensors[made].lifetime == Lifetime::temporary;
    for (const Access& input : op.inputs) {
      if (op.kind != Op::Kind::elementwise || !input.windows.empty()) shrinks[input.tensor] = false;
    }
  }
  for (Op& op : ops) {
    for (Access& input : op.inputs) {
      if (shrinks[input.tensor]) input.axes.clear();
    }
    if (!shrinks[op.output.tensor]) continue;
    op.space = tensors[op.output.tensor].shape = {};
    op.output.axes.clear();
  }
}

class Unfuser {
 public:
  Unfuser(const Dataflow& program, UnfusedStep& step)
      : step_(step), tensors_(step.as_run.tensors), current_(tensors_.size(), UnfusedStep::kNone) {
    for (const Primitive& primitive : program.primitives) {
      mapped_.emplace(primitive.outputs.front().tensor, &primitive);
    }
  }

  void add(Op op) {
    for (Access& input : op.inputs) input.tensor = current_version(input.tensor);
    const TensorId target = op.output.tensor;
    if (tensors_[target].lifetime != Lifetime::variable) {
      append(op, {});
    } else {
      const TensorId old = current_version(target);
      op.output.tensor = add_tensor(tensors_[target]);
      append(op, {.replaces = old});
    }
    current_[target] = op.output.tensor;
  }

 private:
  TensorId add_tensor(Tensor like) {
    tensors_.push_back(std::move(like));
    return TensorId(tensors_.size()) - 1;
  }

  /// An input or a variable is rounded just before its first use, so that it is not held long.
  TensorId current_version(TensorId id) {
    if (current_[id] != UnfusedStep::kNone) return current_[id];
    const TensorId given = add_tensor(tensors_[id]);
    tensors_[given].format = kFloat32;
    const Tensor& tensor = tensors_[id];
    const std::vector<int> axes = all_axes(tensor.shape);
    append({.space = tensor.shape,
            .inputs = {{given, axes}},
            .output = {id, axes},
            .layer = tensor.layer},
           {.rounds_given = true});
    step_.as_run.primitives.back().expression.steps.back().dither = 0;
    return current_[id] = id;
  }

  void append(const Op& op, UnfusedStep::Role role) {
    step_.as_run.primitives.push_back(op.kind == Op::Kind::elementwise ? as_map(op)
                                                                       : as_mapped(op));
    step_.roles.push_back(role);
  }

  Primitive as_map(const Op& op) const {
    Primitive map{
        .space = op.space, .inputs = op.inputs, .outputs = {op.output}, .layer = op.layer};
    std::vector<Step>& steps = map.expression.steps;
    for (const Access& input : op.inputs) {
      steps.push_back({Function::input, tensors_[input.tensor].format, {}, int(steps.size())});
    }
    const Tensor& made = tensors_[op.output.tensor];
    map.expression.results = {int(steps.size())};
    steps.push_back({op.function, made.format, {0, 1, 2}, op.parameter, op.constant, made.dither});
    return map;
  }

  /// The program reads an exact copy from its original, which has the same values.
  Primitive as_mapped(const Op& op) const {
    const auto found = mapped_.find(op.output.tensor);
    ensure(found != mapped_.end(), "the program has each of the graph's sums");
    Primitive primitive = *found->second;
    primitive.inputs = op.inputs;
    return primitive;
  }

  UnfusedStep& step_;
  std::vector<Tensor>& tensors_;
  std::vector<TensorId> current_;  ///< For each of the graph's tensors, where its values are now.
  std::unordered_map<TensorId, const Primitive*> mapped_;
};

Dataflow widened(Dataflow dataflow) {
  for (Tensor& tensor : dataflow.tensors) {
    tensor.format = kFloat32;
    tensor.dither = 0;
  }
  for (Primitive& primitive : dataflow.primitives) {
    primitive.sum_format = kFloat32;
    primitive.rounds_joins = false;
    for (Step& step : primitive.expression.steps) {
      step.format = kFloat32;
      step.dither = 0;
    }
  }
  return dataflow;
}

}  // namespace

UnfusedStep::UnfusedStep(const StepGraph& step, const Dataflow& program)
    : as_run{step.graph.layers, step.graph.tensors} {
  std::vector<Op> ops = live_ops(step.graph);
  shrink_constants(ops, as_run.tensors);
  Unfuser unfuser(program, *this);
  for (Op& op : ops) unfuser.add(std::move(op));
  in_float32 = widened(as_run);

  maker.assign(as_run.tensors.size(), -1);
  last_use = maker;
  for (int op = 0; op < std::ssize(as_run.primitives); ++op) {
    maker[output_of(op)] = last_use[output_of(op)] = op;
    for (const Access& input : as_run.primitives[op].inputs) last_use[input.tensor] = op;
    if (roles[op].replaces != kNone) last_use[roles[op].replaces] = op;
  }
}

StepSection UnfusedStep::section_of(int op) const {
  const int layer = as_run.primitives[op].layer;
  const MemoryKind kind = as_run.tensors[output_of(op)].kind;
  if (kind == MemoryKind::optimizer || roles[op].replaces != kNone) {
    return {layer, Fault::Phase::update};
  }
  return {layer, kind == MemoryKind::gradients ? Fault::Phase::backward : Fault::Phase::forward};
}

}  // namespace wafersim

#include "mapping/primitives.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace wafersim {
namespace {

/// Ops that become one primitive.
using Run = std::vector<const Op*>;

/// Whether an element-wise op reads each element at the place that it is computing.
bool in_step(const Op& op, const Access& access) {
  return op.kind == Op::Kind::elementwise && access.axes == op.output.axes &&
         access.windows.empty();
}

/// Sends whatever reads an exact copy of a temporary, such as a stopped gradient, to the original.
Graph bypass_copies(Graph graph) {
  std::unordered_map<TensorId, TensorId> originals;
  for (Op& op : graph.ops) {
    for (Access& input : op.inputs) {
      if (originals.contains(input.tensor)) input.tensor = originals[input.tensor];
    }
    if (op.function != Function::cast || !in_step(op, op.inputs[0])) continue;
    const Tensor& from = graph.tensors[op.inputs[0].tensor];
    const Tensor& to = graph.tensors[op.output.tensor];
    if (from.format == to.format && from.lifetime == Lifetime::temporary &&
        to.lifetime == Lifetime::temporary) {
      originals[op.output.tensor] = op.inputs[0].tensor;
    }
  }
  return graph;
}

/// Finds the tensors that depend on no memory, such as constants and dropout masks. Each map that
/// reads one computes it afresh, which is cheaper than keeping it.
class Generators {
 public:
  explicit Generators(const Graph& graph) : by_tensor_(graph.tensors.size()) {
    for (const Op& op : graph.ops) {
      if (op.kind == Op::Kind::elementwise &&
          graph.tensors[op.output.tensor].lifetime != Lifetime::variable &&
          std::ranges::all_of(op.inputs, [&](const Access& in) { return find(op, in); })) {
        by_tensor_[op.output.tensor] = &op;
      }
    }
  }

  /// The op to repeat in place of this read; null if it must go to memory.
  const Op* find(const Op& reader, const Access& access) const {
    return in_step(reader, access) ? by_tensor_[access.tensor] : nullptr;
  }

 private:
  std::vector<const Op*> by_tensor_;
};

/// For each tensor, whether it outlasts the step.
std::vector<bool> lasting_tensors(const Graph& graph) {
  std::vector<bool> lasting;
  for (const Tensor& tensor : graph.tensors) {
    lasting.push_back(tensor.lifetime != Lifetime::temporary);
  }
  return lasting;
}

std::vector<const Op*> needed_ops(const Graph& graph, const Generators& generators) {
  std::vector<bool> needed = lasting_tensors(graph);
  std::vector<const Op*> ops;
  for (const Op& op : graph.ops | std::views::reverse) {
    if (!needed[op.output.tensor]) continue;
    ops.push_back(&op);
    for (const Access& input : op.inputs) {
      if (!generators.find(op, input)) needed[input.tensor] = true;
    }
  }
  std::ranges::reverse(ops);
  return ops;
}

/// Whether `later` reads what `earlier` writes, or the reverse, at another place than its own.
bool reach_across(const Op& earlier, const Op& later) {
  const auto strays = [](const Op& reader, const Op& writer) {
    return std::ranges::any_of(reader.inputs, [&](const Access& input) {
      return input.tensor == writer.output.tensor && !in_step(reader, input);
    });
  };
  return strays(later, earlier) || strays(earlier, later);
}

bool can_join(const Graph& graph, const Run& run, const Op& op) {
  const Op& first = *run.front();
  // A weight may have the shape of a batch by chance.
  const auto batched = [&](const Op& each) { return graph.tensors[each.output.tensor].batched; };
  return first.kind == Op::Kind::elementwise && op.kind == Op::Kind::elementwise &&
         first.layer == op.layer && first.space == op.space && batched(first) == batched(op) &&
         std::ranges::none_of(run, [&](const Op* earlier) { return reach_across(*earlier, op); });
}

/// Whether `later` reads what `earlier` writes, or the reverse.
bool must_follow(const Op& earlier, const Op& later) {
  const auto reads = [](const Op& reader, const Op& writer) {
    return std::ranges::count(reader.inputs, writer.output.tensor, &Access::tensor) > 0;
  };
  return reads(later, earlier) || reads(earlier, later);
}

/// Ops move only within one layer's share of the forward pass, the backward pass or the update.
std::pair<int, MemoryKind> section_of(const Graph& graph, const Op& op) {
  const MemoryKind kind = graph.tensors[op.output.tensor].kind;
  return {op.layer, kind == MemoryKind::weights ? MemoryKind::activations : kind};
}

/// Puts off each element-wise op on the batch until something that cannot join it needs it. Those
/// that feed each other then stand together, whatever sums or small ops came between them.
std::vector<const Op*> gather_maps(const Graph& graph, std::span<const Op* const> ops) {
  std::vector<const Op*> order;
  std::vector<Run> waiting;  // None depends on another.
  const auto release = [&](const Run& run) { order.insert(order.end(), run.begin(), run.end()); };

  for (const Op* op : ops) {
    const bool can_wait =
        op->kind == Op::Kind::elementwise && graph.tensors[op->output.tensor].batched;
    Run joined;
    for (Run& run : std::exchange(waiting, {})) {
      const bool same_section = section_of(graph, *run.front()) == section_of(graph, *op);
      const auto comes_first = [&](const Op* earlier) { return must_follow(*earlier, *op); };
      if (same_section && std::ranges::none_of(run, comes_first)) {
        waiting.push_back(std::move(run));
      } else if (same_section && can_join(graph, run, *op)) {
        joined.insert(joined.end(), run.begin(), run.end());
      } else {
        release(run);
      }
    }
    joined.push_back(op);
    if (can_wait) {
      waiting.push_back(std::move(joined));
    } else {
      release(joined);
    }
  }
  std::ranges::for_each(waiting, release);
  return order;
}

std::vector<Run> split_into_runs(const Graph& graph, std::span<const Op* const> ops) {
  std::vector<Run> runs;
  for (const Op* op : ops) {
    if (runs.empty() || !can_join(graph, runs.back(), *op)) runs.emplace_back();
    runs.back().push_back(op);
  }
  return runs;
}

/// For each tensor, whether anything needs it after the run that makes it.
std::vector<bool> stored_tensors(const Graph& graph, const std::vector<Run>& runs,
                                 const Generators& generators) {
  std::vector<bool> stored = lasting_tensors(graph);
  std::vector<const Run*> made_in(graph.tensors.size());
  for (const Run& run : runs) {
    for (const Op* op : run) {
      for (const Access& input : op->inputs) {
        if (made_in[input.tensor] != &run && !generators.find(*op, input)) {
          stored[input.tensor] = true;
        }
      }
      made_in[op->output.tensor] = &run;
    }
  }
  return stored;
}

/// Writes element-wise ops into the expression of one map.
class Fuser {
 public:
  Fuser(const Graph& graph, const Generators& generators, Primitive& map)
      : graph_(graph), generators_(generators), map_(map) {}

  /// Returns the step that holds the op's result.
  int compute(const Op& op) {
    Step step{op.function,  format_of(op.output), {},
              op.parameter, op.constant,          graph_.tensors[op.output.tensor].dither};
    for (size_t i = 0; i < op.inputs.size(); ++i) step.arguments[i] = fetch(op, op.inputs[i]);
    return computed_[op.output.tensor] = changes_nothing(step) ? step.arguments[0] : append(step);
  }

 private:
  int fetch(const Op& reader, const Access& access) {
    if (const auto known = computed_.find(access.tensor); known != computed_.end()) {
      return known->second;
    }
    if (const Op* generator = generators_.find(reader, access)) return compute(*generator);

    const size_t input = std::ranges::find(map_.inputs, access) - map_.inputs.begin();
    if (input == map_.inputs.size()) {
      map_.inputs.push_back(access);
      loads_.push_back(append({Function::input, format_of(access), {}, static_cast<int>(input)}));
    }
    return loads_[input];
  }

  /// A cast of an input stays, because copying from memory to memory is work.
  bool changes_nothing(const Step& step) const {
    if (step.function != Function::cast) return false;
    const Step& argument = map_.expression.steps[step.arguments[0]];
    return argument.format == step.format && argument.function != Function::input;
  }

  int append(const Step& step) {
    map_.expression.steps.push_back(step);
    return static_cast<int>(map_.expression.steps.size()) - 1;
  }

  Format format_of(const Access& access) const { return graph_.tensors[access.tensor].format; }

  const Graph& graph_;
  const Generators& generators_;
  Primitive& map_;
  std::unordered_map<TensorId, int> computed_;
  std::vector<int> loads_;  ///< The step that reads each input.
};

Primitive::Kind primitive_kind(Op::Kind kind) {
  switch (kind) {
    case Op::Kind::contract: return Primitive::Kind::contract;
    case Op::Kind::elementwise: return Primitive::Kind::map;
    case Op::Kind::reduce: return Primitive::Kind::reduce;
    case Op::Kind::reshape: return Primitive::Kind::move;
    case Op::Kind::lookup: return Primitive::Kind::lookup;
  }
  throw InternalError("an op of no known kind");
}

Dataflow fuse(const Graph& graph) {
  const Generators generators(graph);
  const std::vector<Run> runs =
      split_into_runs(graph, gather_maps(graph, needed_ops(graph, generators)));
  const std::vector<bool> stored = stored_tensors(graph, runs, generators);

  Dataflow dataflow{graph.layers, graph.tensors};
  for (const Run& run : runs) {
    const Op& first = *run.front();
    Primitive& primitive =
        dataflow.primitives.emplace_back(Primitive{.kind = primitive_kind(first.kind),
                                                   .space = first.space,
                                                   .combine = first.combine,
                                                   .sum_format = first.accumulator,
                                                   .rounds_joins = first.accumulator != kFloat32,
                                                   .layer = first.layer});
    if (primitive.kind != Primitive::Kind::map) {
      primitive.inputs = first.inputs;
      primitive.outputs = {first.output};
      if (first.kind == Op::Kind::lookup) primitive.index_axis = first.parameter;
      continue;
    }
    Fuser fuser(graph, generators, primitive);
    for (const Op* op : run) {
      const int result = fuser.compute(*op);
      if (!stored[op->output.tensor]) continue;
      primitive.outputs.push_back(op->output);
      primitive.expression.results.push_back(result);
    }
  }
  return dataflow;
}

}  // namespace

Dataflow lower_to_primitives(const Graph& graph) { return fuse(bypass_copies(graph)); }

}  // namespace wafersim

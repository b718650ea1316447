#include "graph/step/chip_arithmetic.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace wafersim {
namespace {

/// Whether a contraction is a sum over an element-wise product, as a variance or a norm is. One
/// factor is then as large as all the products, and compilers leave the work to the vector unit.
bool is_vector_work(const Op& op) {
  const auto fills_space = [&](const Access& input) {
    return input.axes.size() == op.space.size();
  };
  const auto has_windows = [](const Access& input) { return !input.windows.empty(); };
  return op.output.axes.size() < op.space.size() && std::ranges::any_of(op.inputs, fills_space) &&
         std::ranges::none_of(op.inputs, has_windows);
}

/// Rewrites a graph so that every contraction has its operands in the matrix unit's format.
class MatrixRewriter {
 public:
  MatrixRewriter(MatrixRounding unit, Graph& graph) : unit_(unit), graph_(graph) {}

  void rewrite() && {
    for (Op& op : std::exchange(graph_.ops, {})) {
      const auto suits = [&](const Access& input) { return format_of(input) == unit_.format; };
      rounded_.erase(op.output.tensor);
      if (op.kind != Op::Kind::contract || std::ranges::all_of(op.inputs, suits)) {
        graph_.ops.push_back(std::move(op));
      } else if (is_vector_work(op)) {
        multiply_then_sum(std::move(op));
      } else {
        round_around(std::move(op));
      }
    }
  }

 private:
  Format format_of(const Access& access) const { return graph_.tensors[access.tensor].format; }

  /// A temporary that is like another tensor.
  TensorId declare(TensorId like, Format format, int layer) {
    Tensor tensor = graph_.tensors[like];
    tensor.name += "/" + name_of(format);
    tensor.format = format;
    tensor.lifetime = Lifetime::temporary;
    tensor.layer = layer;
    graph_.tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(graph_.tensors.size()) - 1;
  }

  void cast(TensorId from, TensorId to, int layer) {
    const Shape& shape = graph_.tensors[from].shape;
    graph_.ops.push_back({.space = shape,
                          .inputs = {{from, all_axes(shape)}},
                          .output = {to, all_axes(shape)},
                          .function = Function::cast,
                          .layer = layer});
  }

  void round_around(Op op) {
    for (Access& input : op.inputs) {
      if (format_of(input) == unit_.format) continue;
      if (!rounded_.contains(input.tensor)) {
        rounded_[input.tensor] = declare(input.tensor, unit_.format, op.layer);
        cast(input.tensor, rounded_[input.tensor], op.layer);
      }
      input.tensor = rounded_[input.tensor];
    }
    const TensorId result = op.output.tensor;
    const bool rounds_result = unit_.rounds_results && format_of(op.output) != unit_.format;
    if (rounds_result) op.output.tensor = declare(result, unit_.format, op.layer);
    graph_.ops.push_back(op);
    if (rounds_result) cast(op.output.tensor, result, op.layer);
  }

  void multiply_then_sum(Op op) {
    const Access products{declare(op.output.tensor, kFloat32, op.layer), all_axes(op.space)};
    Tensor& tensor = graph_.tensors[products.tensor];
    tensor.shape = op.space;
    tensor.mask = {};
    tensor.batched = std::ranges::any_of(
        op.inputs, [&](const Access& input) { return graph_.tensors[input.tensor].batched; });
    graph_.ops.push_back({.space = op.space,
                          .inputs = std::exchange(op.inputs, {products}),
                          .output = products,
                          .function = Function::multiply,
                          .layer = op.layer});
    op.kind = Op::Kind::reduce;
    graph_.ops.push_back(std::move(op));
  }

  MatrixRounding unit_;
  Graph& graph_;
  std::unordered_map<TensorId, TensorId> rounded_;  ///< The copies that have been made.
};

bool has_running_sums(const Op& op) {
  if (op.kind == Op::Kind::lookup) return op.output.varies_along(op.parameter);
  return op.kind == Op::Kind::contract ||
         (op.kind == Op::Kind::reduce && op.combine == Combine::sum);
}

/// What a narrow model keeps in float32, such as a softmax, a count or a single layer, is summed
/// so.
void choose_accumulators(const Precision& precision, Graph& graph) {
  const bool is_narrow = precision.policy.compute != kFloat32;
  for (Op& op : graph.ops) {
    if (!has_running_sums(op)) continue;
    if (is_narrow && graph.tensors[op.inputs.back().tensor].format == kFloat32) continue;
    op.accumulator = precision.accumulator;
  }
}

/// Constants are rounded to the nearest, as a compiler would, and reshaping changes no value.
void add_dither(Graph& graph) {
  for (const Op& op : graph.ops) {
    Tensor& result = graph.tensors[op.output.tensor];
    if (result.format == kFloat32 || op.inputs.empty() || op.kind == Op::Kind::reshape) continue;
    result.dither = op.output.tensor + 1;
  }
}

}  // namespace

void apply_chip_arithmetic(const Precision& precision, Graph& graph) {
  if (precision.matrix) MatrixRewriter(*precision.matrix, graph).rewrite();
  choose_accumulators(precision, graph);
  if (precision.stochastic_rounding) add_dither(graph);
}

}  // namespace wafersim

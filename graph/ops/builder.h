#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace wafersim::ops {

class Builder;

/// A view of a tensor of a graph that is being built. It repeats the tensor along the axes that it
/// does not name, so broadcasting and transposing make no op, and nor do slicing and padding.
struct Value {
  Builder* builder = nullptr;
  TensorId id = 0;
  Shape shape;
  std::vector<int> axes;        ///< For each axis of the tensor, an axis of `shape`.
  std::vector<Window> windows;  ///< As in an Access, with `shape` for the space.

  int rank() const { return static_cast<int>(shape.size()); }
  /// Counts a negative axis from the end.
  int from_start(int axis) const;
  /// The reference lasts until the next op is made.
  const Tensor& tensor() const;
  Format format() const { return tensor().format; }
  bool batched() const { return tensor().batched; }
  Access access() const { return {id, axes, windows}; }

  bool varies_along(int axis) const { return access().varies_along(axis); }
  /// Whether this axis is one of the tensor's, place for place, and no more than that.
  bool follows(int axis) const;
  /// The same reads in another shape, in which axis `i` of this view is `places[i]`.
  Value rearranged(Shape other, const std::vector<int>& places) const;
  /// The view with only these axes, in this order. It must vary along no other.
  Value over(const std::vector<int>& kept) const;
};

/// Gives the gradient of each source of a function from that of its result.
using GradientRule = std::function<std::vector<Value>(const Value& gradient)>;

/// Replaces the gradient of the ops that made a tensor. Without a source, none flows through it.
struct GradientOverride {
  std::vector<Value> sources;
  GradientRule rule;
};

/// Owns a graph while the functions of ops.h add to it. It must outlive its values.
class Builder {
 public:
  explicit Builder(std::vector<std::string> layers);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// What follows belongs to this layer, and its results are of this kind. Among activations, what
  /// is made from weights alone counts as weights.
  void enter(int layer, MemoryKind kind = MemoryKind::activations);

  Value input(std::string name, Shape shape, Format format, bool batched);
  /// Named `<layer>/<name>`.
  Value variable(std::string_view name, Shape shape, Format format, MemoryKind kind);
  /// Gives a value to the host, and returns the tensor that holds it.
  TensorId output(std::string name, const Value& value);
  /// Whatever reads the variable after this sees the new value.
  void assign(const Value& variable, const Value& value);

  /// Appends an op, and makes the tensor that its `output.axes` describe. An op without inputs says
  /// by `over_batch` whether its space starts with the batch.
  Value append(Op op, Format format, bool over_batch = false);

  /// Makes a stored tensor 0 wherever the mask keeps nothing.
  void set_mask(const Value& value, const SparsityMask& mask) {
    graph_.tensors[value.id].mask = mask;
  }

  void make_status_flag(const Value& input) { graph_.tensors[input.id].is_status_flag = true; }

  void override_gradient(TensorId tensor, GradientOverride with);
  /// Null if the tensor's gradient follows the usual rules.
  const GradientOverride* gradient_override(TensorId tensor) const;

  /// A tensor as it is stored.
  Value value_of(TensorId tensor);
  const Graph& graph() const { return graph_; }
  Graph finish() && { return std::move(graph_); }

 private:
  Value declare(Tensor tensor);
  bool reads_batch(const Op& op) const;
  MemoryKind kind_of_result(const Op& op) const;

  Graph graph_;
  std::vector<bool> from_batch_;  ///< For each tensor, whether it depends on a batched one.
  std::unordered_map<TensorId, GradientOverride> overrides_;
  int layer_ = 0;
  MemoryKind kind_ = MemoryKind::activations;
};

}  // namespace wafersim::ops

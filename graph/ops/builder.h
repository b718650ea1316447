#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace wafersim::ops {

class Builder;

/// A view of a tensor of a graph that is being built. It repeats the tensor along the axes that it
/// does not name, so broadcasting and transposing make no op.
struct Value {
  Builder* builder = nullptr;
  TensorId id = 0;
  Shape shape;
  std::vector<int> axes;  ///< For each axis of the tensor, an axis of `shape`.

  int rank() const { return static_cast<int>(shape.size()); }
  Format format() const;
  bool batched() const;
};

/// Replaces the gradient of the ops that made a tensor. Without a source, none flows through it.
struct GradientOverride {
  std::optional<Value> source;
  std::function<Value(const Value& gradient)> rule;  ///< Gives the gradient of the source.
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

  void override_gradient(TensorId tensor, GradientOverride with);
  /// Null if the tensor's gradient follows the usual rules.
  const GradientOverride* gradient_override(TensorId tensor) const;

  /// A tensor as it is stored.
  Value value_of(TensorId tensor);
  const Graph& graph() const { return graph_; }
  Graph finish() && { return std::move(graph_); }

 private:
  Value declare(Tensor tensor);
  MemoryKind kind_of_result(const Op& op) const;

  Graph graph_;
  std::unordered_map<TensorId, GradientOverride> overrides_;
  int layer_ = 0;
  MemoryKind kind_ = MemoryKind::activations;
};

}  // namespace wafersim::ops

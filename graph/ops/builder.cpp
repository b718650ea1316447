#include "graph/ops/builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {
namespace {

std::string_view name_of_result(const Op& op) {
  switch (op.kind) {
    case Op::Kind::contract: return "product";
    case Op::Kind::elementwise: return name_of(op.function);
    case Op::Kind::reduce: return op.combine == Combine::sum ? "sum" : "largest";
    case Op::Kind::reshape: return "reshape";
    case Op::Kind::lookup: return "lookup";
  }
  throw InternalError("an op of no known kind");
}

}  // namespace

Format Value::format() const { return builder->graph().tensors[id].format; }
bool Value::batched() const { return builder->graph().tensors[id].batched; }

Builder::Builder(std::vector<std::string> layers) : graph_{.layers = std::move(layers)} {}

void Builder::enter(int layer, MemoryKind kind) {
  layer_ = layer;
  kind_ = kind;
}

Value Builder::input(std::string name, Shape shape, Format format, bool batched) {
  return declare({std::move(name), std::move(shape), format, Lifetime::input, kind_, batched});
}

Value Builder::variable(std::string_view name, Shape shape, Format format, MemoryKind kind) {
  return declare({fmt::format("{}/{}", graph_.layers[layer_], name), std::move(shape), format,
                  Lifetime::variable, kind});
}

TensorId Builder::output(std::string name, const Value& value) {
  const bool temporary = graph_.tensors[value.id].lifetime == Lifetime::temporary;
  const TensorId id = (temporary ? stored(value) : copy(value)).id;
  graph_.tensors[id].name = std::move(name);
  graph_.tensors[id].lifetime = Lifetime::output;
  return id;
}

void Builder::assign(const Value& variable, const Value& value) {
  ensure(graph_.tensors[variable.id].lifetime == Lifetime::variable, "only variables are assigned");
  ensure(variable.shape == value.shape, "a variable keeps its shape");
  graph_.ops.push_back({.space = value.shape,
                        .inputs = {{value.id, value.axes}},
                        .output = {variable.id, variable.axes},
                        .function = Function::cast,
                        .layer = layer_});
}

Value Builder::append(Op op, Format format, bool over_batch) {
  ensure(op.space.size() <= kMaxAxes, "an op has too many axes");
  for (const Access& access : op.inputs) {
    const Tensor& tensor = graph_.tensors[access.tensor];
    if (!tensor.batched) continue;
    over_batch = true;
    ensure(op.kind == Op::Kind::reshape ? op.space.at(0) == tensor.shape[0] : access.axes[0] == 0,
           "the batch must stay the first axis");
  }

  Tensor result{.name = fmt::format("{}/{}", graph_.layers[layer_], name_of_result(op)),
                .format = format,
                .kind = kind_of_result(op),
                .batched = over_batch && !op.output.axes.empty() && op.output.axes[0] == 0};
  for (int axis : op.output.axes) result.shape.push_back(op.space[axis]);

  const Value value = declare(std::move(result));
  op.output.tensor = value.id;
  op.layer = layer_;
  graph_.ops.push_back(std::move(op));
  return value;
}

void Builder::override_gradient(TensorId tensor, GradientOverride with) {
  overrides_[tensor] = std::move(with);
}

const GradientOverride* Builder::gradient_override(TensorId tensor) const {
  const auto found = overrides_.find(tensor);
  return found == overrides_.end() ? nullptr : &found->second;
}

Value Builder::value_of(TensorId tensor) {
  const Shape& shape = graph_.tensors[tensor].shape;
  return {this, tensor, shape, all_axes(shape)};
}

Value Builder::declare(Tensor tensor) {
  tensor.layer = layer_;
  graph_.tensors.push_back(std::move(tensor));
  return value_of(static_cast<TensorId>(graph_.tensors.size()) - 1);
}

MemoryKind Builder::kind_of_result(const Op& op) const {
  const auto reads = [&](auto test) {
    return std::ranges::any_of(op.inputs,
                               [&](const Access& in) { return test(graph_.tensors[in.tensor]); });
  };
  const bool from_weights_alone =
      reads([](const Tensor& tensor) { return tensor.kind == MemoryKind::weights; }) &&
      !reads([](const Tensor& tensor) { return tensor.batched; });
  return kind_ == MemoryKind::activations && from_weights_alone ? MemoryKind::weights : kind_;
}

}  // namespace wafersim::ops

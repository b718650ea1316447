#include "graph/ops/builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "graph/limits.h"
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

int Value::from_start(int axis) const {
  ensure(axis >= -rank() && axis < rank(), "no such axis");
  return axis < 0 ? axis + rank() : axis;
}

const Tensor& Value::tensor() const { return builder->graph().tensors[id]; }

bool Value::follows(int axis) const {
  return std::ranges::count(axes, axis) == 1 &&
         std::ranges::none_of(windows, [&](const Window& window) {
           return axes[window.axis] == axis || window.tap == axis;
         });
}

Value Value::rearranged(Shape other, const std::vector<int>& places) const {
  Value view{builder, id, std::move(other), axes, windows};
  for (int& axis : view.axes) axis = places[axis];
  for (Window& window : view.windows) {
    if (window.tap != Window::kNoTap) window.tap = places[window.tap];
  }
  return view;
}

Value Value::over(const std::vector<int>& kept) const {
  Shape other;
  std::vector<int> places(shape.size());
  for (const int axis : kept) {
    places[axis] = static_cast<int>(other.size());
    other.push_back(shape[axis]);
  }
  return rearranged(other, places);
}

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
                        .inputs = {value.access()},
                        .output = {variable.id, variable.axes},
                        .function = Function::cast,
                        .layer = layer_});
}

Value Builder::append(Op op, Format format, bool over_batch) {
  ensure(op.space.size() <= kMaxAxes, "an op has too many axes");
  if (size_of(op.space) > kMaxStepWork) {
    throw InputError(
        {}, fmt::format("the layer '{}' has too much work in a step", graph_.layers[layer_]),
        "use a smaller batch, window or stride");
  }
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
  from_batch_[value.id] = over_batch || reads_batch(op);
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
  from_batch_.push_back(tensor.batched);
  graph_.tensors.push_back(std::move(tensor));
  return value_of(static_cast<TensorId>(graph_.tensors.size()) - 1);
}

bool Builder::reads_batch(const Op& op) const {
  return std::ranges::any_of(op.inputs, [&](const Access& in) { return from_batch_[in.tensor]; });
}

MemoryKind Builder::kind_of_result(const Op& op) const {
  const auto is_weight = [&](const Access& in) {
    return graph_.tensors[in.tensor].kind == MemoryKind::weights;
  };
  const bool from_weights_alone = std::ranges::any_of(op.inputs, is_weight) && !reads_batch(op);
  return kind_ == MemoryKind::activations && from_weights_alone ? MemoryKind::weights : kind_;
}

}  // namespace wafersim::ops

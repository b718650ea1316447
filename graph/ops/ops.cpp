#include "graph/ops/ops.h"

#include <algorithm>
#include <span>

#include "base/error.h"

namespace wafersim::ops {
namespace {

std::vector<int> all_axes_but(int axis, const Value& x) {
  std::vector<int> axes = all_axes(x.shape);
  axes.erase(axes.begin() + x.from_start(axis));
  return axes;
}

/// Appends an element-wise op, whose output has all the axes of its space.
Value append_elementwise(Builder& builder, Op op, Format format, bool over_batch) {
  op.output.axes = all_axes(op.space);
  return builder.append(std::move(op), format, over_batch);
}

/// Brings values to one shape, by NumPy's rule.
void broadcast(std::vector<Value>& values) {
  Shape shape(std::ranges::max(values, {}, &Value::rank).shape.size(), 1);
  for (const Value& value : values) {
    std::transform(value.shape.rbegin(), value.shape.rend(), shape.rbegin(), shape.rbegin(),
                   [](int64_t a, int64_t b) { return std::max(a, b); });
  }
  const std::vector<int> axes = all_axes(shape);
  for (Value& value : values) value = spread(value, shape, {axes.end() - value.rank(), axes.end()});
}

/// The axes along which at least one of these views varies.
std::vector<int> varying_axes(const std::vector<Value>& values) {
  std::vector<int> axes = all_axes(values.front().shape);
  std::erase_if(axes, [&](int axis) {
    return std::ranges::none_of(values, [&](const Value& x) { return x.varies_along(axis); });
  });
  return axes;
}

/// Computes only along the axes on which an operand varies, and gives a view that repeats the rest.
Value apply(Function function, const std::vector<Operand>& operands, Format format) {
  std::vector<Value> values;
  for (const Operand& operand : operands) {
    if (operand.value) values.push_back(*operand.value);
  }
  broadcast(values);
  Builder& builder = *values.front().builder;
  const Shape& shape = values.front().shape;
  const std::vector<int> varying = varying_axes(values);
  const bool batched = std::ranges::any_of(values, &Value::batched);

  Op op{.function = function};
  for (int axis : varying) op.space.push_back(shape[axis]);
  auto value = values.begin();
  for (const Operand& operand : operands) {
    if (operand.value) {
      op.inputs.push_back((value++)->over(varying).access());
    } else {
      const Op number{
          .space = op.space, .function = Function::constant, .constant = operand.constant};
      const Value constant = append_elementwise(builder, number, format, batched);
      op.inputs.push_back({constant.id, constant.axes});
    }
  }
  return spread(append_elementwise(builder, op, format, batched), shape, varying);
}

Value generate(Function function, const Value& like, int parameter) {
  return append_elementwise(*like.builder,
                            {.space = like.shape, .function = function, .parameter = parameter},
                            kFloat32, like.batched());
}

}  // namespace

Value elementwise(Function function, const std::vector<Operand>& operands) {
  ensure(std::ssize(operands) == argument_count(function), "a function has the wrong arguments");
  std::optional<Format> format;
  const bool has_condition = function == Function::select;
  for (const Operand& operand : std::span(operands).subspan(has_condition ? 1 : 0)) {
    if (!operand.value) continue;
    ensure(!format || format == operand.value->format(), "operands differ in format");
    format = operand.value->format();
  }
  ensure(format || operands.front().value, "an op needs an operand that is not a number");
  return apply(function, operands, format ? *format : operands.front().value->format());
}

Value cast(const Value& x, Format format) {
  return x.format() == format ? x : apply(Function::cast, {x}, format);
}

Value copy(const Value& x) {
  return append_elementwise(*x.builder,
                            {.space = x.shape, .inputs = {x.access()}, .function = Function::cast},
                            x.format(), x.batched());
}

Value stored(const Value& x) {
  return x.axes == all_axes(x.shape) && x.windows.empty() ? x : copy(x);
}

Value index(const Value& like, int axis) {
  return generate(Function::index, like, like.from_start(axis));
}

Value index(Builder& builder, const Shape& shape, int axis) {
  return append_elementwise(builder,
                            {.space = shape, .function = Function::index, .parameter = axis},
                            kFloat32, /*over_batch=*/false);
}

Value filled(Builder& builder, const Shape& shape, float number) {
  return append_elementwise(builder,
                            {.space = shape, .function = Function::constant, .constant = number},
                            kFloat32, /*over_batch=*/false);
}

Value random(const Value& like, int stream) { return generate(Function::random, like, stream); }

Value spread(const Value& x, const Shape& shape, const std::vector<int>& axes) {
  ensure(std::ssize(axes) == x.rank(), "each axis needs a place");
  if (!x.windows.empty()) {
    const auto stretched = [&](int axis) {
      return x.varies_along(axis) && x.shape[axis] != shape[axes[axis]];
    };
    if (std::ranges::none_of(all_axes(x.shape), stretched)) return x.rearranged(shape, axes);
    return spread(copy(x), shape, axes);
  }
  Value view{x.builder, x.id, shape, {}};
  Shape kept;
  for (int axis : x.axes) {
    if (x.shape[axis] != shape[axes[axis]]) {
      ensure(x.shape[axis] == 1, "shapes do not broadcast");
      continue;
    }
    kept.push_back(x.shape[axis]);
    view.axes.push_back(axes[axis]);
  }
  // A tensor repeats only along axes that it lacks, so it must shed those that are stretched.
  view.id = reshape(x.builder->value_of(x.id), kept).id;
  return view;
}

Value expand_last(const Value& x) {
  Shape shape = x.shape;
  shape.push_back(1);
  return spread(x, shape, all_axes(x.shape));
}

Value reshape(const Value& x, const Shape& shape) {
  if (shape == x.shape) return x;
  ensure(element_count(shape) == element_count(x.shape), "a reshape keeps the elements");
  return x.builder->append({.kind = Op::Kind::reshape,
                            .space = shape,
                            .inputs = {{stored(x).id, {}}},
                            .output = {.axes = all_axes(shape)}},
                           x.format());
}

Value contract(const Value& a, const Value& b, const std::vector<int>& kept,
               std::optional<Format> format) {
  ensure(a.shape == b.shape && a.format() == b.format(), "factors differ in shape or format");
  return a.builder->append({.kind = Op::Kind::contract,
                            .space = a.shape,
                            .inputs = {a.access(), b.access()},
                            .output = {.axes = kept}},
                           format.value_or(a.format()));
}

Value matmul(const Value& x, const Value& matrix) {
  ensure(matrix.rank() == 2 && x.rank() > 0 && x.shape.back() == matrix.shape[0],
         "the shapes do not multiply");
  Shape space = x.shape;
  space.push_back(matrix.shape[1]);
  const int inner = x.rank() - 1;
  const Value rows = spread(stored(x), space, all_axes(x.shape));
  const Value columns = spread(stored(matrix), space, {inner, inner + 1});
  return contract(rows, columns, all_axes_but(inner, rows));
}

Value reduce(Combine how, const Value& x, const std::vector<int>& kept,
             std::optional<Format> format) {
  if (kept == all_axes(x.shape)) return format ? cast(x, *format) : x;
  const Value terms = x.windows.empty() ? stored(x) : x;
  return x.builder->append({.kind = Op::Kind::reduce,
                            .space = terms.shape,
                            .inputs = {terms.access()},
                            .output = {.axes = kept},
                            .combine = how},
                           format.value_or(x.format()));
}

Value reduce_last(Combine how, const Value& x) { return reduce(how, x, all_axes_but(-1, x)); }

Value reduce_along(Combine how, const Value& x, int axis) {
  const std::vector<int> kept = all_axes_but(axis, x);
  Shape shape = x.shape;
  shape[x.from_start(axis)] = 1;
  return spread(reduce(how, x, kept), shape, kept);
}

Value stop_gradient(const Value& x) {
  const Value same = elementwise(Function::cast, {x});
  x.builder->override_gradient(same.id, {});
  return same;
}

Value with_gradient(const Value& x, const Value& y,
                    std::function<Value(const Value& gradient)> rule) {
  return with_gradients({x}, y, [rule = std::move(rule)](const Value& gradient) {
    return std::vector{rule(gradient)};
  });
}

Value with_gradients(std::vector<Value> sources, const Value& y, GradientRule rule) {
  for (const Value& x : sources) ensure(y.id > x.id, "a gradient rule needs a result of its own");
  const Value result = stored(y);
  y.builder->override_gradient(result.id, {std::move(sources), std::move(rule)});
  return result;
}

}  // namespace wafersim::ops

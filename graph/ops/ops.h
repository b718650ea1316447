#pragma once

#include <optional>
#include <vector>

#include "graph/ops/builder.h"

/// The operations of which layers, losses, gradients and optimizers are made. Shapes broadcast as
/// in NumPy. Formats never mix: the operands of an op share one, which is also its result's.
namespace wafersim::ops {

/// A value, or a number that takes the shape and format of the other operands.
struct Operand {
  Operand(Value given) : value(std::move(given)) {}
  Operand(double number) : constant(static_cast<float>(number)) {}

  std::optional<Value> value;
  float constant = 0;
};

// Element by element.

/// The condition of a `select` may have any format, unless both its choices are numbers.
Value elementwise(Function function, const std::vector<Operand>& operands);

inline Value operator-(const Value& x) { return elementwise(Function::negate, {x}); }
inline Value abs(const Value& x) { return elementwise(Function::abs, {x}); }
inline Value sqrt(const Value& x) { return elementwise(Function::sqrt, {x}); }
inline Value exp(const Value& x) { return elementwise(Function::exp, {x}); }
inline Value expm1(const Value& x) { return elementwise(Function::expm1, {x}); }
inline Value log(const Value& x) { return elementwise(Function::log, {x}); }
inline Value log1p(const Value& x) { return elementwise(Function::log1p, {x}); }
inline Value tanh(const Value& x) { return elementwise(Function::tanh, {x}); }
inline Value erf(const Value& x) { return elementwise(Function::erf, {x}); }
inline Value not_finite(const Value& x) { return elementwise(Function::not_finite, {x}); }

inline Value operator+(Operand a, Operand b) { return elementwise(Function::add, {a, b}); }
inline Value operator-(Operand a, Operand b) { return elementwise(Function::subtract, {a, b}); }
inline Value operator*(Operand a, Operand b) { return elementwise(Function::multiply, {a, b}); }
inline Value operator/(Operand a, Operand b) { return elementwise(Function::divide, {a, b}); }
inline Value less(Operand a, Operand b) { return elementwise(Function::less, {a, b}); }
inline Value equal(Operand a, Operand b) { return elementwise(Function::equal, {a, b}); }
/// At a tie the gradient goes to `b`; likewise for minimum.
inline Value maximum(Operand a, Operand b) { return elementwise(Function::maximum, {a, b}); }
inline Value minimum(Operand a, Operand b) { return elementwise(Function::minimum, {a, b}); }
inline Value select(const Value& condition, Operand if_true, Operand if_false) {
  return elementwise(Function::select, {condition, if_true, if_false});
}

/// Makes no op if the value has that format already.
Value cast(const Value& x, Format format);
/// A new tensor that holds exactly this view.
Value copy(const Value& x);
/// The same, unless the view is a tensor as it is stored.
Value stored(const Value& x);

/// Each element's place along an axis of `like`, in float32.
Value index(const Value& like, int axis);
/// The same for a shape without a batch.
Value index(Builder& builder, const Shape& shape, int axis);
/// One number everywhere, in float32 and without a batch.
Value filled(Builder& builder, const Shape& shape, float number);
/// Uniform in [0, 1), in float32 and with the shape of `like`. Each stream gives other draws.
Value random(const Value& like, int stream);

// Views and shapes. A negative axis counts from the end.

/// Sees each axis of `x` as the given axis of `shape`, and repeats it along the others.
Value spread(const Value& x, const Shape& shape, const std::vector<int>& axes);
/// Adds a last axis of one element.
Value expand_last(const Value& x);
Value reshape(const Value& x, const Shape& shape);

// Sums.

/// Sums the products of two views of one shape. The result has the `kept` axes, in that order.
/// Here and in a `reduce` by sum, it may have another `format` than the operands.
Value contract(const Value& a, const Value& b, const std::vector<int>& kept,
               std::optional<Format> format = {});
/// Multiplies the last axis of `x` into the first of a matrix.
Value matmul(const Value& x, const Value& matrix);
/// Joins all axes but the `kept`, which the result has in that order.
Value reduce(Combine how, const Value& x, const std::vector<int>& kept,
             std::optional<Format> format = {});
Value reduce_last(Combine how, const Value& x);
/// Joins one axis, which stays with one element so that the result broadcasts against `x`.
Value reduce_along(Combine how, const Value& x, int axis);

// Control over gradients.

Value stop_gradient(const Value& x);
/// `y`, a function of `x`, with `rule` to turn its gradient into that of `x`. A rule that is
/// written for a whole function keeps fewer tensors, and can avoid overflow on the way.
Value with_gradient(const Value& x, const Value& y,
                    std::function<Value(const Value& gradient)> rule);
/// Likewise for a function of several values. What the rule makes for one that needs no gradient
/// is dropped later.
Value with_gradients(std::vector<Value> sources, const Value& y, GradientRule rule);

}  // namespace wafersim::ops

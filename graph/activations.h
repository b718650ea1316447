#pragma once

#include "base/setting.h"
#include "graph/layers/layer.h"

/// Finite inputs give finite gradients in every format, and a backward pass keeps one tensor.
namespace wafersim::ops {

Value leaky_relu(const Value& x, double negative_slope);
/// `scale` times the ELU.
Value elu(const Value& x, double alpha, double scale = 1);
Value sigmoid(const Value& x);
Value softplus(const Value& x);
/// `x` less its maximum along the axis, so that no exponential of it overflows.
Value shift_below_zero(const Value& x, int axis);
Value softmax(const Value& x, int axis);

}  // namespace wafersim::ops

namespace wafersim {

/// Gives a value of its input's format.
using Activation = LayerOutput (*)(const ops::Value&, const Policy&);

/// Reads the name of one of Keras's activations.
Activation read_activation(const Setting& name);

/// A softmax that is computed in the policy's master format.
LayerOutput apply_softmax(const ops::Value& x, int axis, const Policy& policy);

}  // namespace wafersim

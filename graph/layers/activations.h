#pragma once

#include <span>
#include <vector>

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

/// What a softmax and a crossentropy start with, in the `master` format.
struct Exponentials {
  Exponentials(const Value& logits, int axis, Format master);

  std::vector<int> kept;  ///< All axes but that one: those of `largest` and `total`.
  Value largest;
  Value powers;  ///< Of the logits less the largest, so that none overflows.
  Value total;
};

struct Mask {
  Value where;
  bool hides = true;  ///< Otherwise it hides all other places.
};

/// Computed in `master` and rounded to the format of `x`. What is hidden gets a share of zero, even
/// if that leaves no share at all.
Value softmax(const Value& x, int axis, Format master, std::span<const Mask> masks = {});

}  // namespace wafersim::ops

namespace wafersim {

/// Gives a value of its input's format.
using Activation = LayerOutput (*)(const ops::Value&, const Policy&);

/// Reads the name of one of Keras's activations.
Activation read_activation(const Setting& name);
/// For a name that is known to be right.
Activation activation_named(std::string_view name);

/// A softmax that is computed in the policy's master format.
LayerOutput apply_softmax(const ops::Value& x, int axis, const Policy& policy);

}  // namespace wafersim

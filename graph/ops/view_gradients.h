#pragma once

#include <vector>

#include "graph/ops/builder.h"

/// From the gradient of a view to that of its tensor. A window is undone by another: where the view
/// reads place p = (stride * i + dilation * j + offset) / divisor, the gradient at p comes from
/// i = (divisor * p - dilation * j - offset) / stride, summed over the taps j.
namespace wafersim::ops {

/// `gradient` has the shape of the view.
Value onto_tensor(const Value& gradient, const Value& view);

/// The same for the gradient `a * b`, whose products are summed as they are made. For a convolution
/// this is one contraction.
Value products_onto_tensor(const Value& a, const Value& b, const Value& view);

/// The gradient of `view`, whose maximum along all but the `kept` axes is `largest`. That and its
/// `gradient` are seen in the view's shape.
Value through_maximum(const Value& view, const Value& largest, const Value& gradient,
                      const std::vector<int>& kept);

}  // namespace wafersim::ops

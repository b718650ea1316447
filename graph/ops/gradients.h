#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/ops/builder.h"

namespace wafersim::ops {

/// Appends the backward pass of `result`, whose own gradient is `seed`. Returns the gradient of
/// each source, in the source's format, or nothing where the result does not depend on it.
///
/// It goes through the layers in reverse. In each, the gradients that the layer before waits for
/// come first, and then those of the weights.
std::vector<std::optional<Value>> gradients(const Value& result, const Value& seed,
                                            std::span<const Value> sources);

/// The gradient of a softmax's input, from its output and that one's gradient.
Value through_softmax(const Value& y, const Value& gradient, int axis, Format master);

}  // namespace wafersim::ops

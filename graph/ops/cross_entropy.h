#pragma once

#include "graph/ops/builder.h"

namespace wafersim::ops {

/// 1 at the labelled place along the last axis of `like`, and 0 elsewhere.
Value is_label(const Value& like, const Value& class_numbers);

/// For each class number, minus the logarithm of its share in the softmax of the logits' last axis,
/// in the `master` format.
Value softmax_cross_entropy(const Value& logits, const Value& class_numbers, Format master);

}  // namespace wafersim::ops

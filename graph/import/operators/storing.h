#pragma once

#include <optional>

#include "graph/import/operators/context.h"

// From views to layers that really hold their elements in that order.

namespace wafersim::operators {

/// Adds a layer only if no view can express it.
Array reshape(Context& c, const Array& x, const Shape& shape);

/// What one sample has of an array that has the batch at this place, or repeats there.
Array without_batch(Context& c, const Array& x, std::optional<BatchPlace> place);
Array with_batch(Context& c, const Array& sample, std::optional<BatchPlace> place);

/// A layer whose output is this array, which has no batch, in row-major order. It has the array's
/// shape, or [1] if that has no axes.
int store(Context& c, const Array& sample);

/// Gives a draft a weight, which is stored or else computed from weights alone.
void give_weight(Context& c, Draft& draft, const std::string& name, const Array& weight);

/// Where an array has the batch, or else an axis that stands for it in what all samples share.
std::optional<BatchPlace> likely_batch_place(Context& c, const Array& x);

/// A formula with `operands` for its variables `a`, `b` and so on. They have no batch, and
/// broadcast to `shape`.
Array emit_formula(Context& c, const Formula& formula, const std::vector<Array>& operands,
                   const Shape& shape, ElementType type);

}  // namespace wafersim::operators

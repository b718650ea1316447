#pragma once

#include <span>
#include <vector>

#include "base/shape.h"
#include "graph/mode.h"
#include "graph/model/model.h"
#include "session/data/dataset.h"

namespace wafersim {

/// A program's array, whose first axis counts the rows.
struct GivenArray {
  Shape shape;
  std::span<const float> values;
};

struct GivenRows {
  std::vector<GivenArray> inputs;
  std::vector<GivenArray> labels;
};

/// Throws InputError unless the model can take them. Real numbers need not be finite, since a
/// caller's gradients may have overflowed.
Batch batch_of(const GivenRows& given, const Model& model, Mode mode);
/// The same without inputs, for a backward pass.
Batch labels_of(std::span<const GivenArray> labels, const Model& model);

}  // namespace wafersim

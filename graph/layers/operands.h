#pragma once

#include <vector>

#include "base/setting.h"
#include "graph/layers/layer.h"

// What the layers share that work on any tensors: their inputs, and tensors of their own.

namespace wafersim {

Shape read_tensor_shape(const Setting& setting);
/// The keys `weights` and then `constants`, which map names to shapes.
std::vector<LayerWeight> read_own_tensors(Section& arguments);

/// The shapes of the inputs' samples, and then those of the layer's own tensors.
std::vector<Shape> operand_shapes(std::vector<Shape> inputs, const std::vector<LayerWeight>& own);
/// The inputs, and then the layer's own tensors.
std::vector<ops::Value> operands_of(const LayerCall& call);

/// Broadcasts a result to a batch of such samples, which is of one if the layer runs `once`.
ops::Value as_output(const ops::Value& x, const LayerCall& call, Shape sample, bool once);

/// The shape to which these broadcast, by NumPy's rule.
Shape broadcast_shape(Section& arguments, const std::vector<Shape>& shapes);
/// Sees a batch of samples with fewer axes as one of this shape.
ops::Value broadcast_samples(const ops::Value& x, Shape shape);

}  // namespace wafersim

#pragma once

#include "base/hdf5.h"
#include "graph/import/keras/hierarchy.h"
#include "graph/model/weight_source.h"

// Keras finds a weight by its place and not by its name, and so do these. Both check at once that
// the file has just the model's weights, in their shapes, and read the values when they are asked.

namespace wafersim::keras {

/// The `model.weights.h5` of a `.keras` archive.
WeightSource archived_weights(const Hdf5Reader& file, const KerasLayer& model);

/// The group `model_weights` of an `.h5` file.
WeightSource legacy_weights(const Hdf5Reader& file, const KerasLayer& model, int major_version);

}  // namespace wafersim::keras

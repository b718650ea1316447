#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/shape.h"

namespace wafersim {

/// Reads one weight of a model in row-major order, by the names and with the shape that the model
/// gives it. What a file lacks, or holds in another shape, is an InputError. Nothing is read before
/// it is asked for, so a run that only times a model never pays for its weights.
using WeightSource = std::function<std::vector<float>(
    const std::string& layer, const std::string& weight, const Shape& shape)>;

}  // namespace wafersim

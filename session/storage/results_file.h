#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/shape.h"

// results.h5, which holds what is too long for result.json.

namespace wafersim {

void save_losses(const std::filesystem::path& file, std::span<const float> losses);

/// What one output of a model gave, row after row.
struct Predictions {
  Shape sample;
  std::vector<float> values;
};

void save_predictions(const std::filesystem::path& file, std::span<const Predictions> outputs);

}  // namespace wafersim

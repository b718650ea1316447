#pragma once

#include <filesystem>
#include <span>

#include "base/shape.h"

// results.h5, which holds what is too long for result.json.

namespace wafersim {

void save_losses(const std::filesystem::path& file, std::span<const float> losses);

/// `shape` is that of one sample's prediction.
void save_predictions(const std::filesystem::path& file, std::span<const float> predictions,
                      Shape shape);

}  // namespace wafersim

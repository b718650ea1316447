#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/shape.h"
#include "fabric/packet/traffic.h"
#include "sim/timing.h"

// results.h5, which holds what is too long for result.json.

namespace wafersim {

/// `step` is the cycle engine's, whose counters are stored too, or null.
void save_losses(const std::filesystem::path& file, std::span<const float> losses,
                 const StepTiming* step);

/// What one output of a model gave, row after row.
struct Predictions {
  Shape sample;
  std::vector<float> values;
};

void save_predictions(const std::filesystem::path& file, std::span<const Predictions> outputs,
                      const StepTiming* step);

void save_counters(const std::filesystem::path& file, const StepTiming& step);
void save_counters(const std::filesystem::path& file, const TrafficResult& traffic);

}  // namespace wafersim

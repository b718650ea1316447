#pragma once

#include <span>
#include <vector>

#include "base/shape.h"
#include "fabric/packet/traffic.h"
#include "session/result/result.h"
#include "session/storage/model_dir.h"
#include "sim/timing.h"

// results.h5, which holds what is too long for result.json. Each of these names the file in the
// result, or adds a finding. Losses or predictions of another mode are set aside first.

namespace wafersim {

/// `step` is the cycle engine's, whose counters are stored too, or null.
void save_losses(const ModelDir& folder, std::span<const float> losses, const StepTiming* step,
                 Result& result);

/// What one output of a model gave, row after row.
struct Predictions {
  Shape sample;
  std::vector<float> values;
};

void save_predictions(const ModelDir& folder, std::span<const Predictions> outputs,
                      const StepTiming* step, Result& result);

void save_counters(const ModelDir& folder, const StepTiming& step, Result& result);
void save_counters(const ModelDir& folder, const TrafficResult& traffic, Result& result);

}  // namespace wafersim

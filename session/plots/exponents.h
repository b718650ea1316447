#pragma once

#include <vector>

#include "base/format.h"
#include "graph/mode.h"
#include "session/diagnosis/measures.h"
#include "sim/values/step_counts.h"

namespace wafersim {

class Session;
struct Dataset;

/// The magnitudes of a model's numbers at the end of a run.
struct Exponents {
  struct Layer {
    Format format;  ///< In which it computes.
    PerQuantity<ExponentHistogram> histograms;
  };

  std::vector<Layer> layers;
};

/// Always those of the weights. Those of activations and gradients take one more step, on the first
/// of the `rows`, which changes nothing in the session. That is left out if `rows` is null, or if
/// it would add much to a short run.
Exponents exponents_of(Session& session, Mode mode, const Dataset* rows);

}  // namespace wafersim

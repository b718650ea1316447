#pragma once

#include "graph/graph.h"
#include "graph/precision.h"

namespace wafersim {

/// Gives a finished graph the parts of its arithmetic that no layer knows of: the matrix unit's
/// format, the accumulators, and stochastic rounding. Its tensors keep their ids.
void apply_chip_arithmetic(const Precision& precision, Graph& graph);

}  // namespace wafersim

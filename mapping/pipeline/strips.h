#pragma once

#include <optional>

#include "mapping/pipeline/load.h"

namespace wafersim {

/// Cuts a single band anew, into any number of stages that are together at most `total_width` wide,
/// so that the slowest is as fast as it can be. Cuts and widths are chosen together, because the
/// features of each layer suit only a few widths. It takes no notice of SRAM.
///
/// Nothing if that is no faster than the plan, or if there are too many layers to try.
std::optional<PipelinePlan> in_fastest_strips(const PipelinePlan& plan, int total_width,
                                              Probe& probe, const Chip& chip);

}  // namespace wafersim

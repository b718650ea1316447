#pragma once

#include "base/chip.h"
#include "mapping/search/probe.h"

namespace wafersim {

/// The sizes of a mapping with streamed weights.
struct StreamingPlan {
  Grain grain;
  Sharing sharing;
  bool spills = false;  ///< What only the backward pass needs waits for it in the store.
};

/// Whether a batched tensor leaves the wafer between two primitives that touch it. With several
/// micro-batches, everything does from one sweep to the next.
bool waits_in_store(int from, int to, const StreamingPlan& plan, const Timetable& timetable);

/// Gives all layers the same rectangle in turn. Weights stay in the store: they stream up the
/// columns whenever they are needed, and their gradients come back down.
Program lower_to_weight_streaming(const StreamingPlan& plan, Probe& probe, const Chip& chip);

}  // namespace wafersim

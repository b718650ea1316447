#pragma once

#include "graph/import/operators/drafting.h"

namespace wafersim::operators {

/// Makes a model short without changing what it computes. Biases, scales, activations and padding
/// go into the layers that have a place for them, and a run of formulas becomes one. The drafts
/// that this makes needless stay in the list, unread.
void fuse(DraftModel& model);

}  // namespace wafersim::operators

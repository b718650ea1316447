#pragma once

#include <memory>

#include "mapping/search/candidates.h"

namespace wafersim {

/// Weight streaming, by the width and the number of panels, the rows, the size of a micro-batch,
/// and what becomes of activations until the backward pass. What the task refers to must outlive
/// it.
std::unique_ptr<Candidates> streaming_candidates(const MappingTask& task);

}  // namespace wafersim

#pragma once

#include <memory>

#include "mapping/search/candidates.h"

namespace wafersim {

/// Pipelines, by the rows and columns of stages, the part of the wafer that they cover, the size of
/// a micro-batch, and recomputation. What the task refers to must outlive it.
std::unique_ptr<Candidates> pipeline_candidates(const MappingTask& task);

}  // namespace wafersim

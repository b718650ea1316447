#pragma once

#include <vector>

#include "cli/study/finished_study.h"

namespace wafersim {

/// The main effects of an analysis of variance, for each objective that varies at all. A positive
/// one is taken by its logarithm, since a chip's figures change by factors.
std::vector<Influence> influences_in(const FinishedStudy& study);

}  // namespace wafersim

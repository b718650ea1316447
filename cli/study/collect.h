#pragma once

#include "cli/study/workers.h"

namespace wafersim {

/// Makes the table of all the points in a store, and judges them. One that is not there is
/// `interrupted`.
FinishedStudy collect(const Study& study, const NamedPoints& points, const PointStore& store);

}  // namespace wafersim

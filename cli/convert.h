#pragma once

#include "session/conversion/conversion.h"
#include "session/result/result.h"

namespace wafersim {

/// Carries out `wafersim convert` and prints its answer. The status is `rejected` only if the
/// rules' fixes were asked for, and have left an error.
Status convert_file(const WorkloadDocument& document, const ConversionOptions& options, bool json);

}  // namespace wafersim

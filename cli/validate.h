#pragma once

#include "cli/arguments.h"
#include "session/result/result.h"

namespace wafersim {

/// Carries out `wafersim validate` and prints its answer. The status is `rejected` if a row failed
/// or the mean error is beyond the tolerance, and `bad_input` if no row could even be read.
Status validate_tables(const Arguments& arguments, bool json);

}  // namespace wafersim

#pragma once

#include <string_view>
#include <vector>

#include "session/comparison/difference.h"
#include "session/comparison/stored_result.h"

namespace wafersim {

inline constexpr std::string_view kGatedKeys[] = {
    "performance.cycles_per_step", "memory.peak_bytes_per_pe", "numerics.final_loss"};

/// Every key in which two results differ, but for those of the host and its files. One has
/// regressed if the status is worse, or if cycles per step, peak bytes or the final loss has risen
/// by more than the tolerance or is gone.
std::vector<KeyDifference> compare_results(const StoredResult& base, const StoredResult& next,
                                           Tolerance tolerance);

}  // namespace wafersim

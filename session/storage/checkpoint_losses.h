#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "base/hdf5.h"

// If each checkpoint had all the losses so far, a long run's would grow with the square of its
// steps. So /loss may have only those of the last steps, and earlier checkpoints the others.

namespace wafersim {

/// The step of the first entry of /loss. It ends at the checkpoint's own step.
int64_t first_step_of_losses(const Hdf5Reader& checkpoint);

/// Lengthens the `losses` of the last of `checkpoints` to all its `steps`, from those before it.
/// Gives how many are NaN because their checkpoint is gone or damaged.
int64_t recall_earlier_losses(std::span<const std::filesystem::path> checkpoints, int64_t steps,
                              std::vector<float>& losses);

}  // namespace wafersim

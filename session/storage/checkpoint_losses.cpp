#include "session/storage/checkpoint_losses.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/error.h"
#include "base/host_memory.h"

namespace wafersim {

int64_t first_step_of_losses(const Hdf5Reader& checkpoint) {
  const Shape shape = checkpoint.shape("/loss");
  const int64_t steps = checkpoint.integer_attribute("/", "step");
  if (shape.size() == 1 && shape[0] <= steps) return steps - shape[0];
  throw InputError({checkpoint.file()}, "/loss does not fit its steps",
                   "use a checkpoint that wafersim wrote");
}

int64_t recall_earlier_losses(std::span<const std::filesystem::path> checkpoints, int64_t steps,
                              std::vector<float>& losses) {
  require_host_memory(double(steps) * sizeof(float), {checkpoints.back()},
                      "the losses of its steps", "use a checkpoint that wafersim wrote");
  int64_t wanted_before = steps - std::ssize(losses);
  int64_t missing = wanted_before;
  losses.insert(losses.begin(), missing, std::numeric_limits<float>::quiet_NaN());
  for (const auto& file : checkpoints | std::views::reverse | std::views::drop(1)) {
    if (wanted_before == 0) break;
    try {
      const Hdf5Reader in(file);
      const int64_t first = first_step_of_losses(in);
      if (first >= wanted_before) continue;
      const int64_t count = std::min(in.shape("/loss")[0], wanted_before - first);
      std::ranges::copy(in.float_rows("/loss", 0, count), losses.begin() + first);
      missing -= count;
      wanted_before = first;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its losses count as missing.
    }
  }
  return missing;
}

}  // namespace wafersim

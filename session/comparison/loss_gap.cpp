#include "session/comparison/loss_gap.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "session/comparison/difference.h"

namespace wafersim {

double LossPair::error() const {
  if (same_number(base, next)) return 0;
  if (!std::isfinite(base) || !std::isfinite(next)) return std::numeric_limits<double>::infinity();
  // A float32 that went through text is still itself.
  if (float(base) == float(next) && std::isnormal(float(base))) return 0;
  return relative_to(std::abs(base), std::abs(next - base));
}

LossGap compare_losses(const LossLog& base, const LossLog& next, int64_t offset, double tolerance) {
  LossGap gap;
  std::vector<double> errors;
  for (const auto& [own_step, loss] : next.losses) {
    int64_t step = 0;
    if (__builtin_add_overflow(own_step, offset, &step) || !base.losses.contains(step)) continue;
    gap.last = {step, base.losses.at(step), loss};
    errors.push_back(gap.last.error());
    if (++gap.steps == 1 || errors.back() > gap.worst.error()) gap.worst = gap.last;
    if (!gap.parting && errors.back() > tolerance) gap.parting = gap.last;
  }
  if (errors.empty()) return gap;
  const auto middle = errors.begin() + gap.steps / 2;
  std::ranges::nth_element(errors, middle);
  gap.median_error = *middle;
  return gap;
}

std::optional<int64_t> better_offset(const LossLog& base, const LossLog& next, int64_t offset) {
  constexpr double kFarBetter = 4;
  const LossGap given = compare_losses(base, next, offset, 0);
  for (const int64_t other : {offset - 1, offset + 1}) {
    const LossGap gap = compare_losses(base, next, other, 0);
    if (gap.steps == 0) continue;
    if (given.steps == 0 || kFarBetter * gap.median_error < given.median_error) return other;
  }
  return std::nullopt;
}

}  // namespace wafersim

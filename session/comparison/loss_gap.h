#pragma once

#include <cstdint>
#include <optional>

#include "session/comparison/loss_log.h"

namespace wafersim {

/// The two losses of a step, which is numbered as in BASE.
struct LossPair {
  int64_t step = 0;
  double base = 0;
  double next = 0;

  /// As a share of `base`. It is 0 if they are the same float32, and infinite if they differ and
  /// one is not finite.
  double error() const;
};

/// How far apart two logs are, over the steps that both have.
struct LossGap {
  int64_t steps = 0;
  LossPair worst;
  LossPair last;
  std::optional<LossPair> parting;  ///< The first whose error is above the tolerance.
  double median_error = 0;
};

/// `offset` is added to the steps of `next`.
LossGap compare_losses(const LossLog& base, const LossLog& next, int64_t offset, double tolerance);

/// An offset beside this one with which the logs agree far better, or have any step in common.
std::optional<int64_t> better_offset(const LossLog& base, const LossLog& next, int64_t offset);

}  // namespace wafersim

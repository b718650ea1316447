#pragma once

#include <optional>

#include "base/setting.h"
#include "graph/ops/builder.h"

namespace wafersim {

/// Adds l1 Σ|w| + l2 Σw² to the loss. At least one factor is not zero.
struct Regularizer {
  double l1 = 0;
  double l2 = 0;

  /// In float32. No gradient flows through it: the update adds `gradient` in the weight's own
  /// format, where a small one is not lost to 16 bits.
  ops::Value penalty(const ops::Value& weight) const;
  ops::Value gradient(const ops::Value& weight) const;
};

/// Reads one of Keras's, as a name or as a map with `type`. Nothing if its factors are zero.
std::optional<Regularizer> read_regularizer(const Setting& setting);

}  // namespace wafersim

#pragma once

#include "mapping/plan/spread.h"
#include "pe/layout.h"

namespace wafersim {

/// Lays tensors out on a zone. Each sample of a share has rows of its own, or if there are too few,
/// each row has several samples.
struct Grain {
  Rect area;
  int64_t samples = 1;

  int64_t rows_per_sample() const { return std::max<int64_t>(area.height / samples, 1); }
  Layout layout_of(const Shape& shape, const Spread& spread, bool batched) const;
};

}  // namespace wafersim

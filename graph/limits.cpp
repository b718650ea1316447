#include "graph/limits.h"

#include <fmt/core.h>

#include <functional>
#include <numeric>

namespace wafersim {

double size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

void refuse_above(int64_t limit, double count, std::string_view what, const Setting& where) {
  if (count <= static_cast<double>(limit)) return;
  const bool grows_with_sample =
      limit == kMaxSampleElements || limit == kMaxLayerFlopsPerSample || limit == kMaxStepWork;
  where.refuse(fmt::format("{:.0f} {} are more than the limit of {}", count, what, limit),
               grows_with_sample ? "make the model or its samples smaller; for text, lower "
                                   "data.sequence_length"
                                 : "make the model smaller");
}

}  // namespace wafersim

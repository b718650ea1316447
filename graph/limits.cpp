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
  where.refuse(fmt::format("{:.0f} {} are more than the limit of {}", count, what, limit),
               "make the model smaller");
}

}  // namespace wafersim

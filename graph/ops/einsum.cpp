#include "graph/ops/einsum.h"

#include <string>
#include <vector>

#include "base/error.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {

Value einsum(std::string_view equation, const Value& a, const Value& b,
             std::optional<Format> format) {
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  ensure(comma < arrow && arrow != std::string_view::npos, "an equation has two factors");

  std::string letters;
  Shape space;
  const auto axes_of = [&](std::string_view names, const Shape& shape) {
    std::vector<int> axes;
    for (const char name : names) {
      if (letters.find(name) == std::string::npos) {
        letters += name;
        space.push_back(shape.at(axes.size()));
      }
      axes.push_back(static_cast<int>(letters.find(name)));
    }
    return axes;
  };
  const std::vector<int> of_a = axes_of(equation.substr(0, comma), a.shape);
  const std::vector<int> of_b = axes_of(equation.substr(comma + 1, arrow - comma - 1), b.shape);
  const std::vector<int> kept = axes_of(equation.substr(arrow + 2), {});
  return contract(spread(a, space, of_a), spread(b, space, of_b), kept, format);
}

}  // namespace wafersim::ops

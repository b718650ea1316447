#include "graph/ops/normalize.h"

#include "graph/ops/ops.h"

namespace wafersim::ops {
namespace {

/// Means over the axes that are not kept. A sum is divided before it is rounded to their format,
/// which it could overflow.
struct Means {
  Value of(const Value& x) const { return of_sum(reduce(Combine::sum, x, kept, kFloat32)); }
  Value of_products(const Value& a, const Value& b) const {
    return of_sum(contract(a, b, kept, kFloat32));
  }
  Value of_sum(const Value& sum) const {
    const int64_t terms = element_count(shape) / element_count(sum.shape);
    return spread(cast(sum * (1 / static_cast<double>(terms)), format), shape, kept);
  }

  Shape shape;
  std::vector<int> kept;
  Format format;
};

}  // namespace

Value normalize(const Value& x, const Normalization& how, Format master) {
  const Means means{x.shape, how.kept, master};
  const auto inverse_root = [&](const Value& variance) { return 1 / sqrt(variance + how.epsilon); };

  Value deviations;
  Value factor;
  if (!how.centred) {
    factor = inverse_root(means.of_products(x, x));
    deviations = cast(x, master);
  } else if (x.format() == master) {
    deviations = x - means.of(x);
    factor = inverse_root(means.of_products(deviations, deviations));
  } else {
    // The mean square less the squared mean needs no wide copy of x. What it loses to cancellation
    // is in bits that a narrow x never had.
    const Value square = means.of_products(x, x);
    const Value mean = means.of(x);
    factor = inverse_root(maximum(square - mean * mean, 0));
    deviations = cast(x, master) - mean;
  }

  const Value y = cast(deviations * factor, x.format());
  return with_gradient(x, y, [=](const Value& gradient) {
    const Value g = stored(gradient);
    const Value along_y = means.of_products(g, y);
    const auto mean = how.centred ? std::optional(means.of(g)) : std::nullopt;
    const Value explained = cast(y, master) * along_y;
    const Value rest = cast(g, master) - (mean ? explained + *mean : explained);
    return cast(rest * factor, x.format());
  });
}

}  // namespace wafersim::ops

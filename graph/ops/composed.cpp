#include "graph/ops/composed.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "graph/portable_math.h"

namespace wafersim::ops {
namespace {

constexpr double kTurnsInRadian = std::numbers::inv_pi / 2;

/// A sum with this has no fraction left in float32.
constexpr double kFirstWithoutFraction = 1 << 23;

Value wave(const Value& x, double delay_in_turns) {
  return cast(cosine_of_turns(cast(x, kFloat32) * kTurnsInRadian - delay_in_turns), x.format());
}

Value whole_power(const Value& base, int exponent) {
  if (exponent == 1) return base;
  const Value half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

Value power_by_logarithm(const Operand& base, const Value& exponent) {
  const Value x = base.value ? *base.value : select(exponent, base, base);
  const Value magnitude = select(equal(exponent, 0), 1, exp(exponent * log(abs(x))));
  const Value is_even = equal(floor(exponent * 0.5) * 2, exponent);
  const Value of_negative = select(equal(floor(exponent), exponent), select(is_even, 1, -1),
                                   std::numeric_limits<double>::quiet_NaN());
  return magnitude * select(less(x, 0), of_negative, 1);
}

}  // namespace

Value sign(const Value& x) { return less(0, x) - less(x, 0); }

Value nearest(const Value& x) {
  const Value wide = cast(stop_gradient(x), kFloat32);
  const Value shift = sign(wide) * kFirstWithoutFraction;
  return cast(select(less(abs(wide), kFirstWithoutFraction), (wide + shift) - shift, wide),
              x.format());
}

Value floor(const Value& x) {
  const Value whole = nearest(x);
  return whole - less(x, whole);
}

Value ceiling(const Value& x) { return -floor(-x); }
Value truncated(const Value& x) { return sign(x) * floor(abs(x)); }

Value nearest_whole(const Value& x) {
  constexpr double kShift = 1.5 * kFirstWithoutFraction;
  return (x + kShift) - kShift;
}

Value cosine_of_turns(const Value& turns) {
  return sine_of_turns(0.25 - abs(turns - nearest_whole(turns)));
}

Value sine(const Value& x) {
  return with_gradient(x, wave(x, 0.25), [=](const Value& g) { return g * wave(x, 0); });
}

Value cosine(const Value& x) {
  return with_gradient(x, wave(x, 0), [=](const Value& g) { return g * wave(x, -0.25); });
}

Value power(const Operand& base, const Operand& exponent) {
  constexpr float kMostMultiplied = 1 << 24;
  if (exponent.value) return power_by_logarithm(base, *exponent.value);
  const Value& x = *base.value;
  const float n = exponent.constant;
  if (n < 0) return 1 / power(x, -n);
  if (n == 0) return select(x, 1, 1);
  if (n == 0.5F) return sqrt(x);
  if (n == std::floor(n) && n <= kMostMultiplied) return whole_power(x, static_cast<int>(n));
  return cast(exp(n * log(cast(x, kFloat32))), x.format());
}

Value for_each_sample(const Value& x, const Shape& shape) {
  const std::vector<int> axes = all_axes(shape);
  const Value view = spread(x, shape, {axes.end() - x.rank(), axes.end()});
  if (x.batched()) return stored(view);
  return x.builder->append({.space = shape, .inputs = {view.access()}, .output = {.axes = axes}},
                           x.format(),
                           /*over_batch=*/true);
}

}  // namespace wafersim::ops

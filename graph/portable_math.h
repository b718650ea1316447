#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

/// Functions made only of operations that every host rounds alike, which those of libm are not.
namespace wafersim {

/// By the binary digits of the exponent. Neither argument is negative.
inline double power(double base, double exponent) {
  double result = 1;
  double fraction = exponent - std::floor(exponent);
  for (double root = std::sqrt(base); fraction > 0; root = std::sqrt(root)) {
    fraction *= 2;
    if (fraction < 1) continue;
    result *= root;
    fraction -= 1;
  }
  for (auto whole = static_cast<int64_t>(exponent); whole > 0; whole /= 2, base *= base) {
    if (whole % 2 == 1) result *= base;
  }
  return result;
}

/// The natural logarithm of a positive number, by the series of the inverse hyperbolic tangent.
inline double logarithm(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  const double ratio = (fraction - 1) / (fraction + 1);
  double sum = 0;
  for (int power = 35; power > 0; power -= 2) sum = sum * ratio * ratio + 1.0 / power;
  return exponent * std::numbers::ln2 + 2 * ratio * sum;
}

/// The sine of an angle within a quarter of a turn of zero, to 1e-9, by Taylor's series. It takes
/// the values of a graph too, since a PE has no sine.
template <typename Number>
Number sine_of_turns(const Number& turns) {
  constexpr int kDegree = 13;
  const Number angle = turns * (2 * std::numbers::pi);
  const Number square = angle * angle;
  double coefficient = 1;
  for (int power = 3; power <= kDegree; power += 2) coefficient /= -power * (power - 1);

  Number sum = square * coefficient;
  for (int power = kDegree; power > 3; power -= 2) {
    coefficient *= -power * (power - 1);
    sum = (sum + coefficient) * square;
  }
  return angle + angle * sum;
}

}  // namespace wafersim

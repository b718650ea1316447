#include "session/comparison/last_place.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/format.h"

namespace wafersim {
namespace {

std::vector<LastPlace> standard_units() {
  using Double = std::numeric_limits<double>;
  std::vector<LastPlace> all{{"float64", Double::digits - 1, Double::min_exponent - 1}};
  for (const auto& [name, format] : kStandardFormats) {
    all.push_back({std::string(name), format.fraction_bits, format.min_exponent()});
  }
  return all;
}

}  // namespace

LastPlace LastPlace::of(Hdf5Number stored) {
  // Wider numbers are read as doubles.
  constexpr int kMostExponentBits = 11;
  const int fraction_bits = std::min(stored.fraction_bits, std::numeric_limits<double>::digits - 1);
  const int exponent_bits = std::clamp(stored.exponent_bits, 1, kMostExponentBits);
  const int min_exponent = 2 - (1 << (exponent_bits - 1));
  for (const LastPlace& known : standard_units()) {
    if (known.fraction_bits == fraction_bits && known.min_exponent == min_exponent) return known;
  }
  return {fmt::format("e{}m{}", exponent_bits, fraction_bits), fraction_bits, min_exponent};
}

LastPlace LastPlace::named(const Setting& name) {
  const std::vector<LastPlace> units = standard_units();
  std::vector<std::string_view> names;
  for (const LastPlace& unit : units) names.push_back(unit.format);
  return units[name.choice(names)];
}

double LastPlace::units_between(double a, double b) const {
  if ((a < 0 && b > 0) || (a > 0 && b < 0)) return units_between(a, 0) + units_between(0, b);
  // The whole binades between them are counted apart, or a double would round the rest away.
  const auto exponent = [&](double x) { return std::max(std::ilogb(x), min_exponent); };
  const auto units = [&](double x) {
    return std::scalbn(std::abs(x), fraction_bits - exponent(x));
  };
  return std::abs(std::scalbn(exponent(a) - exponent(b), fraction_bits) + (units(a) - units(b)));
}

}  // namespace wafersim

#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "pe/arithmetic.h"
#include "pe/vector/targets.h"
#include "tests/support/pick.h"

namespace wafersim::testing {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// Tells the zeros apart, but not the NaNs.
inline bool identical(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

inline bool identical(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(a, b, [](float x, float y) { return identical(x, y); });
}

template <typename Check>
void on_every_target(Check check) {
  for (const std::string& target : vector_targets()) {
    CAPTURE(target);
    const ForcedVectorTarget forced(target);
    check();
  }
}

struct Evaluated {
  std::vector<float> values;
  NumericCounts counts;
};

/// Evaluates one function on vectors of equal length, one for each argument.
inline Evaluated evaluate_function(Function function,
                                   const std::vector<std::vector<float>>& arguments,
                                   Format format = kFloat32) {
  Expression expression;
  std::vector<Strided<const float>> inputs;
  for (const std::vector<float>& argument : arguments) {
    expression.steps.push_back({.parameter = static_cast<int>(inputs.size())});
    inputs.push_back({argument.data(), {1}});
  }
  expression.steps.push_back({function, format, {0, 1, 2}});
  expression.results = {static_cast<int>(inputs.size())};

  Evaluated result{std::vector<float>(arguments[0].size())};
  const Shape space{std::ssize(result.values)};
  const Strided<float> output{result.values.data(), {1}};
  result.counts = evaluate(expression, space, Box::whole(space), inputs, {&output, 1}, {});
  return result;
}

}  // namespace wafersim::testing

#include <cfloat>

#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

const std::vector<float> kSpecialValues = {
    0.0f,          -0.0f,   1,       -1,       0.1f,      3,          FLT_TRUE_MIN,
    -FLT_TRUE_MIN, FLT_MIN, FLT_MAX, -FLT_MAX, kInfinity, -kInfinity, kNaN};

/// Floats of every sign and exponent, and many more where the functions bend or overflow.
std::vector<float> sample_arguments() {
  std::vector<float> values = kSpecialValues;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 65521) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (int i = -10000; i <= 10000; ++i) values.insert(values.end(), {i * 0.00041f, i * 0.0107f});
  return values;
}

/// In units of the last place. A result that should be zero or not finite must be just that.
double error_of(float result, double exact) {
  const auto nearest = static_cast<float>(exact);
  if (!std::isfinite(nearest) || !std::isfinite(result) || exact == 0) {
    return identical(result, nearest) ? 0 : kInfinity;
  }
  return std::abs(result - exact) / std::ldexp(1, std::max(std::ilogb(exact), -126) - 23);
}

TEST_CASE("the functions are within a few units in the last place, and the same on every target") {
  struct Case {
    Function function;
    double (*exact)(double);
    double bound;
  };
  const Case cases[] = {{Function::sqrt, std::sqrt, 0.5}, {Function::exp, std::exp, 1.5},
                        {Function::expm1, std::expm1, 2}, {Function::log, std::log, 1.5},
                        {Function::log1p, std::log1p, 2}, {Function::tanh, std::tanh, 3},
                        {Function::erf, std::erf, 2}};
  const std::vector<float> arguments = sample_arguments();
  for (const Case& test : cases) {
    CAPTURE(name_of(test.function));
    const Evaluated result = evaluate_function(test.function, {arguments});
    for (size_t i = 0; i < arguments.size(); ++i) {
      const double error = error_of(result.values[i], test.exact(arguments[i]));
      if (error > test.bound) FAIL("off by ", error, " at ", arguments[i]);
    }
    on_every_target([&] {
      const Evaluated again = evaluate_function(test.function, {arguments});
      CHECK(identical(again.values, result.values));
      CHECK(again.counts == result.counts);
    });
  }
}

float ieee_maximum(float a, float b) {
  if (std::isnan(a) || std::isnan(b)) return kNaN;
  return std::pair(a, !std::signbit(a)) < std::pair(b, !std::signbit(b)) ? b : a;
}

TEST_CASE("the exact functions follow IEEE 754 on every special value") {
  std::vector<float> a, b, c;
  for (const float first : kSpecialValues) {
    for (const float second : kSpecialValues) {
      a.push_back(first);
      b.push_back(second);
      c.push_back(7);
    }
  }
  const auto check = [&](Function function, auto expected) {
    CAPTURE(name_of(function));
    for (const Format format : {kFloat32, kFloat16}) {
      std::vector<float> values;
      for (size_t i = 0; i < a.size(); ++i)
        values.push_back(round_to(format, expected(a[i], b[i])));
      on_every_target(
          [&] { CHECK(identical(evaluate_function(function, {a, b, c}, format).values, values)); });
    }
  };
  check(Function::cast, [](float x, float) { return x; });
  check(Function::negate, [](float x, float) { return -x; });
  check(Function::abs, [](float x, float) { return std::abs(x); });
  check(Function::not_finite, [](float x, float) { return !std::isfinite(x); });
  check(Function::add, std::plus());
  check(Function::add, [](float x, float y) { return combine(Combine::sum, x, y); });
  check(Function::subtract, std::minus());
  check(Function::multiply, std::multiplies());
  check(Function::divide, std::divides());
  check(Function::maximum, ieee_maximum);
  check(Function::maximum, [](float x, float y) { return combine(Combine::maximum, x, y); });
  check(Function::minimum, [](float x, float y) { return -ieee_maximum(-x, -y); });
  check(Function::less, std::less());
  check(Function::equal, std::equal_to());
  check(Function::select, [](float x, float y) { return x != 0 ? y : 7; });
}

TEST_CASE("a fault is counted where it is made, not where it is inherited") {
  on_every_target([] {
    const auto counts = [](Function function, const std::vector<std::vector<float>>& arguments,
                           Format format) {
      return evaluate_function(function, arguments, format).counts;
    };
    CHECK(counts(Function::exp, {{-200, 12, 100, kInfinity, kNaN}}, kFloat32) ==
          NumericCounts{.overflows = 1});
    CHECK(counts(Function::exp, {{-200, -20, 12, 100, kInfinity, kNaN}}, kFloat16) ==
          NumericCounts{.overflows = 2, .underflows = 1});
    CHECK(counts(Function::log, {{0, -1, -kInfinity, kNaN}}, kFloat32) ==
          NumericCounts{.overflows = 1, .nans = 2});
    CHECK(counts(Function::divide, {{1, 0, kInfinity, kInfinity, 1}, {0, 0, kInfinity, 1, kNaN}},
                 kFloat32) == NumericCounts{.overflows = 1, .nans = 2});
  });
}

}  // namespace
}  // namespace wafersim::testing

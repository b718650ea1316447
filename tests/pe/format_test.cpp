#include "pe/format.h"

#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

constexpr Format kSaturatingFloat16{5, 10, 15, true, false, true, true};

/// Every standard format, and each way to treat what does not fit. Those that are no chip's show
/// that the fields alone drive the rounding.
constexpr Format kSmallFormats[] = {
    kFloat16,
    kBFloat16,
    kCbFloat16,
    kFloat8E4M3,
    kFloat8E5M2,
    kSaturatingFloat16,
    {.exponent_bits = 8, .fraction_bits = 7, .flushes_subnormals = true},
    {.exponent_bits = 4, .fraction_bits = 3, .bias = 11, .has_infinity = false, .saturates = true},
    {.exponent_bits = 3, .fraction_bits = 2, .bias = 3, .has_infinity = false, .zeroes_nans = true},
    {.exponent_bits = 2, .fraction_bits = 1, .bias = 1},
    {.exponent_bits = 5, .fraction_bits = 6, .bias = 9, .flushes_subnormals = true}};

/// The first that is not a finite number.
uint32_t infinity_code(Format format) {
  if (!format.has_infinity) return (1u << (format.bits() - 1)) - 1;
  return ((1u << format.exponent_bits) - 1) << format.fraction_bits;
}

/// The value of a positive code by the textbook's formula, which a double holds exactly. It gives
/// infinity's code the value after the largest, where rounding takes it to be.
double exact_value(Format format, uint32_t code) {
  const int exponent = code >> format.fraction_bits;
  const double fraction = std::ldexp(code % (1u << format.fraction_bits), -format.fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - format.bias)
                       : std::ldexp(1 + fraction, exponent - format.bias);
}

struct Cases {
  std::vector<float> values;
  std::vector<uint32_t> codes;
  std::vector<float> rounded;
  NumericCounts counts;

  /// Adds a value with both signs, given the code of its nearest neighbour.
  void add(Format format, float value, uint32_t code) {
    if (format.flushes_subnormals && value < exact_value(format, 1u << format.fraction_bits)) {
      code = 0;
    }
    if (code == 0 && value != 0) counts.underflows += 2;
    if (code == infinity_code(format) && value != kInfinity) counts.overflows += 2;
    if (code == infinity_code(format) && format.saturates) {
      counts.saturations += 2;
      --code;
    }
    values.insert(values.end(), {value, -value});
    if (code == infinity_code(format) && !format.has_infinity) {
      if (format.zeroes_nans) counts.zeroed_nans += 2;
      codes.insert(codes.end(), 2, format.zeroes_nans ? 0 : code);
      rounded.insert(rounded.end(), 2, format.zeroes_nans ? 0 : kNaN);
      return;
    }
    const float result =
        code == infinity_code(format) ? kInfinity : static_cast<float>(exact_value(format, code));
    codes.insert(codes.end(), {code, code | 1u << (format.bits() - 1)});
    rounded.insert(rounded.end(), {result, -result});
  }
};

/// Every value, every tie, and the floats on both sides of each.
Cases rounding_cases(Format format) {
  Cases cases;
  for (uint32_t code = 0; code < infinity_code(format); ++code) {
    const auto value = static_cast<float>(exact_value(format, code));
    const auto tie = static_cast<float>((value + exact_value(format, code + 1)) / 2);
    cases.add(format, std::nextafter(value, 0.0f), code);
    cases.add(format, value, code);
    cases.add(format, std::nextafter(value, kInfinity), code);
    cases.add(format, std::nextafter(tie, 0.0f), code);
    cases.add(format, tie, code + code % 2);
    cases.add(format, std::nextafter(tie, kInfinity), code + 1);
  }
  cases.add(format, std::numeric_limits<float>::max(), infinity_code(format));
  cases.add(format, kInfinity, infinity_code(format));
  return cases;
}

TEST_CASE("every value and every tie of a small format rounds to nearest even") {
  for (const Format format : kSmallFormats) {
    CAPTURE(name_of(format));
    CHECK(format.largest() == exact_value(format, infinity_code(format) - 1));
    const Cases cases = rounding_cases(format);
    for (size_t i = 0; i < cases.values.size(); ++i) {
      if (!identical(round_to(format, cases.values[i]), cases.rounded[i]) ||
          encode(format, cases.values[i]) != cases.codes[i] ||
          !identical(decode(format, cases.codes[i]), cases.rounded[i])) {
        FAIL("wrong near code ", cases.codes[i]);
      }
    }
    on_every_target([&] {
      std::vector<float> values = cases.values;
      const RoundingReport report = round_in_place(format, values);
      CHECK(identical(values, cases.rounded));
      CHECK(report.counts == cases.counts);
      CHECK(report.all_finite == format.hides_faults());
    });
  }
}

TEST_CASE("a format holds another just if rounding changes none of its results") {
  for (const Format narrow : kSmallFormats) {
    std::vector<float> results = rounding_cases(narrow).rounded;
    results.push_back(round_to(narrow, kNaN));
    for (const Format wide : kSmallFormats) {
      std::vector<float> again = results;
      round_in_place(wide, again);
      CHECK_MESSAGE(wide.holds(narrow) == identical(again, results), name_of(wide), " and ",
                    name_of(narrow));
    }
  }
}

TEST_CASE("a format that hides faults still counts them") {
  on_every_target([] {
    const Evaluated powers = evaluate_function(Function::exp, {{12, 11}}, kSaturatingFloat16);
    CHECK(powers.values == std::vector<float>{65504, 59872});
    CHECK(powers.counts == NumericCounts{.overflows = 1, .saturations = 1});
    const Evaluated roots =
        evaluate_function(Function::sqrt, {std::vector<float>(64, -1)}, kSaturatingFloat16);
    CHECK(identical(roots.values, std::vector<float>(64, 0)));
    CHECK(roots.counts == NumericCounts{.nans = 64, .zeroed_nans = 64});
  });
}

std::vector<float> dithered(Format format, std::vector<float> values, Dither dither = {{3, 5}, 7},
                            int64_t first = 0) {
  round_in_place(format, values, dither, first);
  return values;
}

TEST_CASE("stochastic rounding gives one of the two neighbours, and is right on average") {
  constexpr int kDraws = 40'000;
  for (const Format format : kSmallFormats) {
    const uint32_t first_normal = 1u << format.fraction_bits;
    for (const uint32_t code : {0u, first_normal - 1, first_normal, infinity_code(format) - 2}) {
      if (format.flushes_subnormals && code < first_normal) continue;
      const auto low = static_cast<float>(exact_value(format, code));
      const auto high = static_cast<float>(exact_value(format, code + 1));
      for (const float share : {0.0f, 1.0f / 256, 0.25f, 0.5f, 0.875f}) {
        INFO(name_of(format), ", code ", code, " and ", share);
        const auto draws = dithered(format, std::vector(kDraws, -(low + share * (high - low))),
                                    {{code, 5}, format.bias});
        const auto ups = static_cast<double>(std::ranges::count(draws, -high));
        CHECK(ups + static_cast<double>(std::ranges::count(draws, -low)) == kDraws);
        CHECK(std::abs(ups - kDraws * share) <= 4.5 * std::sqrt(kDraws * share * (1 - share)));
      }
    }
  }
}

TEST_CASE("stochastic rounding depends on its seed, step, tensor and place, and on nothing else") {
  const std::vector<float> ties(3000, 1 + 0x1p-8f);
  const std::vector<float> drawn = dithered(kBFloat16, ties);
  on_every_target([&] {
    CHECK(dithered(kBFloat16, ties) == drawn);
    CHECK(std::ranges::equal(dithered(kBFloat16, std::vector(987, ties[0]), {{3, 5}, 7}, 2013),
                             std::span(drawn).subspan(2013)));
    CHECK(round_to(kBFloat16, ties[0], {{3, 5}, 7}, 1234) == drawn[1234]);
  });
  // Draws that have nothing to do with each other agree half the time.
  for (const auto& other :
       {dithered(kBFloat16, ties, {{4, 5}, 7}), dithered(kBFloat16, ties, {{3, 6}, 7}),
        dithered(kBFloat16, ties, {{3, 5}, 8}), dithered(kBFloat16, ties, {{3, 5}, 7}, 1)}) {
    int agreements = 0;
    for (size_t i = 0; i < drawn.size(); ++i) agreements += drawn[i] == other[i] ? 1 : 0;
    CHECK(std::abs(agreements - 1500) < 120);
  }
}

TEST_CASE("stochastic rounding changes no value of the format, and treats the rest as usual") {
  for (const Format format : kSmallFormats) {
    std::vector<float> values = rounding_cases(format).rounded;
    values.insert(values.end(), {kNaN, kInfinity, -kInfinity, format.largest() * 2});
    std::vector<float> nearest = values;
    round_in_place(format, nearest);
    on_every_target([&] { CHECK(identical(dithered(format, values), nearest)); });
  }
}

TEST_CASE("every NaN stays one, and has one encoding") {
  std::vector<float> nans;
  for (const uint32_t bits : {0x7f800001u, 0x7fc00000u, 0x7fffffffu, 0xff800001u, 0xffffffffu}) {
    nans.push_back(std::bit_cast<float>(bits));
  }
  for (const Format format :
       {kFloat32, kFloat16, kBFloat16, kCbFloat16, kFloat8E4M3, kFloat8E5M2}) {
    for (const float nan : nans) {
      CHECK(std::isnan(round_to(format, nan)));
      CHECK(encode(format, nan) == encode(format, kNaN));
      CHECK(std::isnan(decode(format, encode(format, nan))));
    }
    on_every_target([&] {
      std::vector<float> values = nans;
      CHECK(round_in_place(format, values).counts == NumericCounts{});
      CHECK(identical(values, nans));
    });
  }
  for (const Format format : kSmallFormats) {
    const uint32_t sign = 1u << (format.bits() - 1);
    for (uint32_t code = infinity_code(format) + 1; code < sign; ++code) {
      REQUIRE((std::isnan(decode(format, code)) && std::isnan(decode(format, code | sign))));
    }
  }
}

TEST_CASE("float32 is left as it is") {
  for (const uint32_t bits : {0u, 1u, 0x007fffffu, 0x00800000u, 0x3f800001u, 0x7f7fffffu,
                              0x7f800000u, 0x80000000u, 0x80000003u, 0xc0490fdbu}) {
    const float value = std::bit_cast<float>(bits);
    CHECK(encode(kFloat32, value) == bits);
    CHECK(identical(decode(kFloat32, bits), value));
    on_every_target([&] {
      float rounded = value;
      const RoundingReport report = round_in_place(kFloat32, {&rounded, 1});
      CHECK(identical(rounded, value));
      CHECK(report.counts == NumericCounts{});
      CHECK(report.all_finite == std::isfinite(value));
    });
  }
}

TEST_CASE("six has its published encodings") {
  CHECK(encode(kFloat16, 6) == 0x4600);
  CHECK(encode(kBFloat16, 6) == 0x40c0);
  CHECK(encode(kCbFloat16, 6) == 0x5900);
}

TEST_CASE("products are exact where float32 has both the digits and the range") {
  CHECK(products_are_exact(kFloat16, kFloat16));
  CHECK(products_are_exact(kCbFloat16, kCbFloat16));
  CHECK_FALSE(products_are_exact(kBFloat16, kBFloat16));
  CHECK_FALSE(products_are_exact(kFloat16, kFloat32));
  CHECK_FALSE(products_are_exact({5, 12, 15}, {5, 11, 15}));
}

}  // namespace
}  // namespace wafersim::testing

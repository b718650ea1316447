#include "pe/format.h"

#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

/// The last is no chip's: it shows that the fields alone drive the rounding.
constexpr Format kSmallFormats[] = {kFloat16, kBFloat16, kCbFloat16, {5, 2, 15}};

uint32_t infinity_code(Format format) {
  return ((1u << format.exponent_bits) - 1) << format.fraction_bits;
}

/// The value of a positive code by the textbook's formula, which a double holds exactly. It gives
/// infinity's code the next power of two, where rounding takes it to be.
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
};

/// Every value, every tie, and the floats on both sides of each, with both signs.
Cases rounding_cases(Format format) {
  Cases cases;
  const auto expect = [&](float value, uint32_t code) {
    const bool infinite = code == infinity_code(format);
    const float rounded = infinite ? kInfinity : static_cast<float>(exact_value(format, code));
    cases.values.insert(cases.values.end(), {value, -value});
    cases.codes.insert(cases.codes.end(), {code, code | 1u << (format.bits() - 1)});
    cases.rounded.insert(cases.rounded.end(), {rounded, -rounded});
    if (infinite && value != kInfinity) cases.counts.overflows += 2;
    if (code == 0 && value != 0) cases.counts.underflows += 2;
  };
  for (uint32_t code = 0; code < infinity_code(format); ++code) {
    const auto value = static_cast<float>(exact_value(format, code));
    const auto tie = static_cast<float>((value + exact_value(format, code + 1)) / 2);
    expect(std::nextafter(value, 0.0f), code);
    expect(value, code);
    expect(std::nextafter(value, kInfinity), code);
    expect(std::nextafter(tie, 0.0f), code);
    expect(tie, code + code % 2);
    expect(std::nextafter(tie, kInfinity), code + 1);
  }
  expect(std::numeric_limits<float>::max(), infinity_code(format));
  expect(kInfinity, infinity_code(format));
  return cases;
}

TEST_CASE("every value and every tie of a small format rounds to nearest even") {
  for (const Format format : kSmallFormats) {
    CAPTURE(name_of(format));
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
      CHECK_FALSE(report.all_finite);
    });
  }
}

TEST_CASE("every NaN stays one, and has one encoding") {
  std::vector<float> nans;
  for (const uint32_t bits : {0x7f800001u, 0x7fc00000u, 0x7fffffffu, 0xff800001u, 0xffffffffu}) {
    nans.push_back(std::bit_cast<float>(bits));
  }
  for (const Format format : {kFloat32, kFloat16, kBFloat16, kCbFloat16}) {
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

#include "graph/layers/initializer.h"

#include <cmath>

#include "tests/support/refusal.h"
#include "tests/support/steps.h"

namespace wafersim {
namespace {

std::vector<float> draw(std::string_view text, const Shape& shape, uint64_t seed = 0,
                        std::string_view name = "dense/kernel") {
  return initial_values(read_initializer(yaml(text), shape), shape, seed, name);
}

TEST_CASE("random initializers have Keras's means, deviations and bounds") {
  constexpr double kUniform = 1.7320509;  // Bounds, in deviations.
  constexpr double kTruncated = 2.2736945;
  constexpr double kNormal = 6;
  const struct {
    std::string_view text;
    double mean, deviation, bound;
  } cases[] = {
      {"glorot_uniform", 0, std::sqrt(2. / 500), kUniform},
      {"glorot_normal", 0, std::sqrt(2. / 500), kTruncated},
      {"he_uniform", 0, std::sqrt(2. / 100), kUniform},
      {"he_normal", 0, std::sqrt(2. / 100), kTruncated},
      {"lecun_uniform", 0, 0.1, kUniform},
      {"lecun_normal", 0, 0.1, kTruncated},
      {"random_normal", 0, 0.05, kNormal},
      {"{type: random_uniform, minval: 1, maxval: 3}", 2, 1 / std::sqrt(3.), kUniform},
      {"{type: truncated_normal, mean: 5, stddev: 1}", 5, 0.8796257, kTruncated},
      {"{type: variance_scaling, scale: 4, mode: fan_out, distribution: untruncated_normal}", 0,
       0.1, kNormal},
  };
  for (const auto& each : cases) {
    CAPTURE(std::string(each.text));
    const std::vector<float> values = draw(each.text, {100, 400});
    double sum = 0, squares = 0, farthest = 0;
    for (float value : values) {
      const double deviations = (value - each.mean) / each.deviation;
      sum += deviations;
      squares += deviations * deviations;
      farthest = std::max(farthest, std::abs(deviations));
    }
    CHECK(std::abs(sum / values.size()) < 0.02);
    CHECK(std::abs(squares / values.size() - 1) < 0.03);
    CHECK(farthest <= each.bound);
    CHECK(farthest > 0.6 * each.bound);
  }
}

TEST_CASE("fixed initializers") {
  CHECK(draw("zeros", {2}) == std::vector<float>{0, 0});
  CHECK(draw("ones", {2}) == std::vector<float>{1, 1});
  CHECK(draw("{type: constant, value: -2.5}", {1}) == std::vector<float>{-2.5});
  CHECK(draw("{type: identity, gain: 2}", {2, 3}) == std::vector<float>{2, 0, 0, 0, 2, 0});
}

TEST_CASE("an orthogonal matrix has orthonormal rows or columns, whichever are fewer") {
  const std::vector<float> wide = draw("orthogonal", {3, 7});
  const std::vector<float> tall = draw("orthogonal", {7, 3});
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b) {
      double rows = 0, columns = 0;
      for (int i = 0; i < 7; ++i) {
        rows += wide[a * 7 + i] * wide[b * 7 + i];
        columns += tall[i * 3 + a] * tall[i * 3 + b];
      }
      CHECK(rows == doctest::Approx(a == b));
      CHECK(columns == doctest::Approx(a == b));
    }
  }
}

TEST_CASE("draws depend on the seed and the weight's name, unless the initializer has a seed") {
  CHECK(draw("he_normal", {4, 4}, 1, "a") == draw("he_normal", {4, 4}, 1, "a"));
  CHECK(draw("he_normal", {4, 4}, 1, "a") != draw("he_normal", {4, 4}, 2, "a"));
  CHECK(draw("he_normal", {4, 4}, 1, "a") != draw("he_normal", {4, 4}, 1, "b"));
  const std::string_view seeded = "{type: he_normal, seed: 7}";
  CHECK(draw(seeded, {4, 4}, 1, "a") == draw(seeded, {4, 4}, 2, "b"));
}

TEST_CASE("a wrong initializer is refused") {
  CHECK_REFUSED(draw("glorot_unifrom", {2, 2}), "glorot_uniform");
  CHECK_REFUSED(draw("orthogonal", {2}), "makes a matrix");
  CHECK_REFUSED(draw("{type: random_uniform, minval: 1}", {2}), "below minval");
  CHECK_REFUSED(draw("{type: zeros, seed: 1}", {2}), "unknown key");
}

}  // namespace
}  // namespace wafersim

#include "graph/layers/initializer.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "graph/choice.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

using Kind = Initializer::Kind;

/// The count by which a variance is divided.
enum class Fan : uint8_t { in, out, average };

Initializer variance_scaling(const Shape& shape, double scale, Fan fan, Kind kind) {
  // The last two axes are the inputs and outputs, and any before them are a window.
  const auto elements = static_cast<double>(element_count(shape));
  const bool is_vector = shape.size() < 2;
  const double in = is_vector ? elements : elements / shape.back();
  const double out = is_vector ? elements : elements / shape[shape.size() - 2];
  const double count = fan == Fan::in ? in : fan == Fan::out ? out : (in + out) / 2;

  // The deviation of each kind of draw at a scale of 1.
  constexpr double kOfUniform = std::numbers::inv_sqrt3;
  constexpr double kOfTruncated = 0.87962566103423978;
  const double unit = kind == Kind::uniform ? kOfUniform : kind == Kind::normal ? 1 : kOfTruncated;
  return {.kind = kind, .scale = std::sqrt(scale / count) / unit};
}

double any_number(Section& arguments, std::string_view key, double fallback) {
  return arguments.number(key, fallback, -kLargestFloat, kLargestFloat);
}

template <int value>
Initializer filled(Section&, const Shape&) {
  return {.centre = value};
}

Initializer constant(Section& arguments, const Shape&) {
  return {.centre = any_number(arguments, "value", 0)};
}

Initializer uniform(Section& arguments, const Shape&) {
  const double least = any_number(arguments, "minval", -0.05);
  const double most = any_number(arguments, "maxval", 0.05);
  if (most < least) arguments.setting().refuse("maxval is below minval", "give both, in order");
  return {Kind::uniform, (least + most) / 2, (most - least) / 2};
}

template <Kind kind>
Initializer normal(Section& arguments, const Shape&) {
  return {kind, any_number(arguments, "mean", 0),
          arguments.number("stddev", 0.05, 0, kLargestFloat)};
}

template <Kind kind>
Initializer matrix(Section& arguments, const Shape&) {
  return {.kind = kind, .scale = any_number(arguments, "gain", 1)};
}

template <int scale, Fan fan, Kind kind>
Initializer scaled(Section&, const Shape& shape) {
  return variance_scaling(shape, scale, fan, kind);
}

Initializer scaled_as_given(Section& arguments, const Shape& shape) {
  constexpr std::string_view kFans[] = {"fan_in", "fan_out", "fan_avg"};
  constexpr struct {
    std::string_view name;
    Kind kind;
  } kDistributions[] = {{"truncated_normal", Kind::truncated_normal},
                        {"normal", Kind::truncated_normal},
                        {"untruncated_normal", Kind::normal},
                        {"uniform", Kind::uniform}};
  const auto fan = arguments.find("mode");
  const auto distribution = arguments.find("distribution");
  return variance_scaling(
      shape, arguments.number("scale", 1, 0, kLargestFloat),
      fan ? static_cast<Fan>(fan->choice(kFans)) : Fan::in,
      distribution ? choose(*distribution, kDistributions).kind : Kind::truncated_normal);
}

struct InitializerType {
  std::string_view name;
  Initializer (*read)(Section& arguments, const Shape& shape);
};

constexpr InitializerType kInitializers[] = {
    {"zeros", filled<0>},
    {"ones", filled<1>},
    {"constant", constant},
    {"random_uniform", uniform},
    {"uniform", uniform},
    {"random_normal", normal<Kind::normal>},
    {"truncated_normal", normal<Kind::truncated_normal>},
    {"glorot_uniform", scaled<1, Fan::average, Kind::uniform>},
    {"glorot_normal", scaled<1, Fan::average, Kind::truncated_normal>},
    {"he_uniform", scaled<2, Fan::in, Kind::uniform>},
    {"he_normal", scaled<2, Fan::in, Kind::truncated_normal>},
    {"lecun_uniform", scaled<1, Fan::in, Kind::uniform>},
    {"lecun_normal", scaled<1, Fan::in, Kind::truncated_normal>},
    {"variance_scaling", scaled_as_given},
    {"identity", matrix<Kind::identity>},
    {"orthogonal", matrix<Kind::orthogonal>},
};

/// Random numbers from arithmetic that IEEE 754 and the C++ standard define to the bit. The
/// standard's distributions and libm's logarithm are not among it.
class Draws {
 public:
  Draws(uint64_t seed, std::string_view name) {
    std::vector<uint32_t> words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
    for (unsigned char letter : name) words.push_back(letter);
    std::seed_seq sequence(words.begin(), words.end());
    bits_.seed(sequence);
  }

  /// In [-1, 1).
  double uniform() { return static_cast<double>(bits_() >> 11) * 0x1p-52 - 1; }

  /// By Marsaglia's polar method.
  double normal() {
    for (;;) {
      const double x = uniform();
      const double y = uniform();
      const double square = x * x + y * y;
      if (square > 0 && square < 1) return x * std::sqrt(-2 * logarithm(square) / square);
    }
  }

  double truncated_normal() {
    for (;;) {
      if (const double x = normal(); std::abs(x) <= 2) return x;
    }
  }

 private:
  /// By the series of 2 atanh(t), in which t is at most a third.
  static double logarithm(double x) {
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    const double t = (fraction - 1) / (fraction + 1);
    double series = 0;
    for (int power = 19; power > 0; power -= 2) series = series * (t * t) + 1.0 / power;
    return 2 * t * series + exponent * std::numbers::ln2;
  }

  std::mt19937_64 bits_;
};

/// `count` random vectors of unit length, at right angles to each other, by Gram and Schmidt.
std::vector<std::vector<double>> orthonormal_vectors(size_t count, size_t length, Draws& draws) {
  std::vector<std::vector<double>> basis;
  while (basis.size() < count) {
    std::vector<double> next(length);
    const auto dot = [&](const std::vector<double>& other) {
      return std::inner_product(next.begin(), next.end(), other.begin(), 0.0);
    };
    std::ranges::generate(next, [&] { return draws.normal(); });
    for (const std::vector<double>& earlier : basis) {
      const double overlap = dot(earlier);
      for (size_t i = 0; i < length; ++i) next[i] -= overlap * earlier[i];
    }
    const double norm = std::sqrt(dot(next));
    for (double& element : next) element /= norm;
    basis.push_back(std::move(next));
  }
  return basis;
}

}  // namespace

Initializer read_initializer(const Setting& setting, const Shape& shape) {
  auto [arguments, type] = TypeWithArguments(setting);
  Initializer initializer = choose(type, kInitializers).read(arguments, shape);
  const Kind kind = initializer.kind;
  if ((kind == Kind::identity || kind == Kind::orthogonal) && shape.size() != 2) {
    type.refuse(type.text() + " makes a matrix, and this weight is not one", "use zeros");
  }
  if (kind != Kind::constant && kind != Kind::identity) {
    if (const auto seed = arguments.find("seed")) initializer.seed = seed->integer(0, INT64_MAX);
  }
  arguments.finish();
  return initializer;
}

Initializer glorot_uniform(const Shape& shape) {
  return variance_scaling(shape, 1, Fan::average, Kind::uniform);
}

std::vector<float> initial_values(const Initializer& initializer, const Shape& shape, uint64_t seed,
                                  std::string_view name) {
  Draws draws = initializer.seed ? Draws(*initializer.seed, "") : Draws(seed, name);
  std::vector<float> values(element_count(shape));
  const auto fill = [&](auto unit_value) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(initializer.centre + initializer.scale * unit_value(i));
    }
  };

  switch (initializer.kind) {
    case Kind::constant: fill([](size_t) { return 0; }); break;
    case Kind::uniform: fill([&](size_t) { return draws.uniform(); }); break;
    case Kind::normal: fill([&](size_t) { return draws.normal(); }); break;
    case Kind::truncated_normal: fill([&](size_t) { return draws.truncated_normal(); }); break;
    case Kind::identity: fill([&](size_t i) { return i / shape[1] == i % shape[1]; }); break;
    case Kind::orthogonal: {
      const size_t rows = shape[0];
      const size_t columns = shape[1];
      const auto basis =
          orthonormal_vectors(std::min(rows, columns), std::max(rows, columns), draws);
      fill([&](size_t i) {
        return rows < columns ? basis[i / columns][i % columns] : basis[i % columns][i / columns];
      });
      break;
    }
  }
  return values;
}

}  // namespace wafersim

#include "graph/ops/gradients.h"

#include <doctest/doctest.h>

#include <cmath>
#include <utility>

#include "graph/layers/activations.h"
#include "graph/ops/ops.h"
#include "tests/mapping/slopes.h"

namespace wafersim {
namespace {

using ops::Value;

const std::string kActivations[] = {
    "linear", "relu",     "relu6",    "leaky_relu", "elu",
    "selu",   "gelu",     "silu",     "swish",      "sigmoid",
    "tanh",   "softplus", "softsign", "softmax",    "gelu_approximate"};

TEST_CASE("each function has the right gradient, whatever its operands repeat along") {
  using enum Function;
  for (Function function : {negate, abs, sqrt, exp, expm1, log, log1p, tanh, erf}) {
    CAPTURE(std::string(name_of(function)));
    const double shift = function == abs ? 1 : 0;
    Differentiated([=](auto a, auto) { return ops::elementwise(function, {a - shift}); }, {6}, {})
        .check();
  }
  for (Function function : {add, subtract, multiply, divide, maximum, minimum}) {
    CAPTURE(std::string(name_of(function)));
    for (const Shape& shape : {Shape{3, 4}, Shape{4}, Shape{3, 1}, Shape{}, Shape{2, 1, 1}}) {
      Differentiated([=](auto a, auto b) { return ops::elementwise(function, {a, b}); }, {3, 4},
                     shape)
          .check();
    }
  }
}

TEST_CASE("each kind of op has the right gradient") {
  const auto check = [](const Differentiated::Function& function) {
    Differentiated(function, {2, 3, 2}, {2, 3}).check();
  };
  check([](auto a, auto b) { return matmul(a, b); });
  check([](auto a, auto b) { return reduce(Combine::sum, matmul(a, b), {0}) / 8; });
  check([](auto a, auto) { return reduce(Combine::sum, a * a, {2, 0}); });
  check([](auto a, auto) { return reduce(Combine::maximum, a, {1}); });
  check([](auto a, auto b) { return reshape(a, {2, 2, 3}) * b; });
  check([](auto a, auto b) { return a * spread(b, a.shape, {2, 1}); });
  check([](auto a, auto b) { return select(less(a, 1), a * a, expand_last(b)); });
  check([](auto a, auto) { return a * a + tanh(a) + a; });
}

TEST_CASE("equal maxima share a gradient") {
  Differentiated largest([](auto a, auto) { return reduce(Combine::maximum, a, {}); }, {3}, {});
  largest.runner->values[0] = {2, 1, 2};
  largest.runner->values[largest.seed] = {1};
  CHECK(largest.runner->run()[largest.gradients.at(0)] == std::vector<float>{0.5, 0, 0.5});
}

TEST_CASE("no gradient passes a stop or a comparison") {
  const Differentiated stopped([](auto a, auto b) { return a * stop_gradient(b) + less(a, b); },
                               {3}, {3});
  CHECK(stopped.gradients.contains(0));
  CHECK_FALSE(stopped.gradients.contains(1));
}

Differentiated activation_of(const std::string& name, std::vector<float> x, Format format) {
  const Activation activation = read_activation(yaml(name));
  const Policy policy{.compute = format, .master = format};
  Differentiated function([=](auto a, auto) { return activation(a, policy).value; },
                          {std::ssize(x)}, {}, format);
  function.runner->values[0] = std::move(x);
  return function;
}

TEST_CASE("each activation has the right gradient") {
  for (const std::string& name : kActivations) {
    CAPTURE(name);
    activation_of(name, {-7, -2, -0.4, 0, 0.3, 1, 4, 5, 6.5}, kFloat32).check();
  }
}

TEST_CASE("no activation makes a gradient that is not finite from numbers that are") {
  for (const auto& [format, large] : {std::pair{kFloat16, 6e4f}, std::pair{kFloat32, 3e38f}}) {
    for (const std::string& name : kActivations) {
      CAPTURE(name);
      Differentiated function =
          activation_of(name, {-large, -1000, -90, -12, -1e-7, 0, 12, 90, 1000, large}, format);
      function.runner->values[function.seed].assign(10, 1024);
      const TensorValues after = function.runner->run();
      for (float x : after[function.result]) CHECK(std::isfinite(x));
      for (float x : after[function.gradients.at(0)]) CHECK(std::isfinite(x));
    }
  }
}

TEST_CASE("each layer has the right gradient") {
  for (const std::string layer :
       {"{type: dense, units: 2, use_bias: false}", "{type: activation, activation: tanh}",
        "{type: relu}", "{type: relu, max_value: 1, negative_slope: 0.1, threshold: 0.2}",
        "{type: leaky_relu}", "{type: elu, alpha: 0.5}", "{type: softmax}",
        "{type: softmax, axis: 1}", "{type: flatten}", "{type: dropout, rate: 0.3}"}) {
    check_model({.input = "[2, 3]",
                 .layers = "[{type: dense, units: 3, activation: selu}, " + layer +
                           ", {type: dense, units: 2}]",
                 .loss = "mean_squared_error",
                 .batch = 3});
  }
}

TEST_CASE("each loss has the right gradient, from logits and from probabilities") {
  const std::pair<std::string, std::string> cases[] = {
      {"softmax_cross_entropy", "linear"},
      {"mean_squared_error", "linear"},
      {"mean_absolute_error", "tanh"},
      {"categorical_crossentropy", "softmax"},
      {"categorical_crossentropy", "sigmoid"},
      {"{type: categorical_crossentropy, from_logits: true}", "linear"},
      {"sparse_categorical_crossentropy", "softmax"},
      {"sparse_categorical_crossentropy", "softplus"},
      {"{type: sparse_categorical_crossentropy, from_logits: true}", "linear"},
      {"binary_crossentropy", "sigmoid"},
      {"binary_crossentropy", "softmax"},
      {"{type: binary_crossentropy, from_logits: true}", "linear"},
  };
  for (const auto& [loss, activation] : cases) {
    for (const auto& [input, batch] : {std::pair{"[4]", 1}, std::pair{"[2, 4]", 3}}) {
      check_model({.input = input,
                   .layers = "[{type: dense, units: 3, activation: " + activation + "}]",
                   .loss = loss,
                   .batch = batch});
    }
  }
}

}  // namespace
}  // namespace wafersim

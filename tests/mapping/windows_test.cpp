#include "graph/ops/windows.h"

#include <rapidcheck.h>

#include "tests/mapping/slopes.h"

namespace wafersim {
namespace {

using ops::Value;
using Floats = std::vector<float>;

/// The result for a vector, and that vector's gradient if the result's is `seed`.
std::pair<Floats, Floats> through(const Differentiated::Function& function, const Floats& x,
                                  const Floats& seed) {
  Differentiated graph(function, {std::ssize(x)}, {});
  graph.runner->values[0] = x;
  graph.runner->values[graph.seed] = seed;
  const TensorValues after = graph.runner->run();
  return {after[graph.result], after[graph.gradients.at(0)]};
}

TEST_CASE("a contraction through any window, and its gradients, are those of a plain loop") {
  CHECK(rc::check([] {
    const auto between = [](int least, int most) {
      return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
    };
    const int64_t extent = between(1, 7), places = between(1, 7), taps = between(1, 4);
    const Window window{.stride = between(1, 3),
                        .tap = 1,
                        .dilation = between(-2, 2),
                        .offset = between(-3, 3),
                        .divisor = between(1, 3)};
    Differentiated graph(
        [&](const Value& x, const Value& kernel) {
          return contract(slide(x, {places, taps}, {0}, {window}),
                          spread(kernel, {places, taps}, {1}), {0});
        },
        {extent}, {taps});
    // Small whole numbers, whose sums are exact in any order.
    TensorValues& values = graph.runner->values;
    for (const TensorId id : {0, 1, graph.seed}) {
      for (float& value : values[id]) value = between(-9, 9);
    }

    Floats y(places), dx(extent), dkernel(taps);
    for (int64_t i = 0; i < places; ++i) {
      for (int64_t j = 0; j < taps; ++j) {
        const int64_t at = window.index(i, j, extent);
        if (at == Window::kPadding) continue;
        y[i] += values[0][at] * values[1][j];
        dx[at] += values[graph.seed][i] * values[1][j];
        dkernel[j] += values[graph.seed][i] * values[0][at];
      }
    }
    const TensorValues after = graph.runner->run();
    RC_ASSERT(after[graph.result] == y);
    RC_ASSERT(after[graph.gradients.at(0)] == dx);
    RC_ASSERT(after[graph.gradients.at(1)] == dkernel);
  }));
}

TEST_CASE("a slice of a slice does not see what the first left out") {
  const auto [y, dx] = through([](auto x, auto) { return pad(slice(x, 0, 1, 2, 2), 0, 1, 1); },
                               {1, 2, 3, 4, 5}, {10, 20, 30, 40});
  CHECK(y == Floats{0, 2, 4, 0});
  CHECK(dx == Floats{0, 20, 0, 30, 0});
}

TEST_CASE("the first of equal maxima under a window gets the gradient, and padding never does") {
  const auto pool = [](const Value& x, const Value&) {
    return reduce_last(Combine::maximum, slide(x, {4, 3}, {0}, {{.tap = 1, .offset = -1}}));
  };
  const auto [y, dx] = through(pool, {0, 0, -2, -2}, {1, 2, 4, 8});
  CHECK(y == Floats{0, 0, 0, -2});
  CHECK(dx == Floats{3, 4, 8, 0});
}

TEST_CASE("slices have the right gradient under every kind of op") {
  const Differentiated::Function functions[] = {
      [](auto a, auto b) { return slice(a, 1, 1, 3) * b; },
      [](auto a, auto b) { return slice(a, 1, 0, 3) * slice(a, 1, 1, 3) + b; },
      [](auto a, auto) { return slice(a, 0, 2, 1) / a; },
      [](auto a, auto b) { return exp(slice(a, 1, 3, 1)) * b; },
      [](auto a, auto b) { return a * pad(b, 0, 1, 0); },
      [](auto a, auto b) { return reduce(Combine::sum, slice(a, 1, 0, 2, 2), {0}) * b; },
      [](auto a, auto) { return reduce(Combine::sum, slice(a, 0, 1, 2), {}); },
      [](auto a, auto b) { return tanh(ops::concatenate(std::vector{a, expand_last(b), a}, -1)); },
  };
  for (const auto& function : functions) Differentiated(function, {3, 4}, {3}).check();
}

}  // namespace
}  // namespace wafersim

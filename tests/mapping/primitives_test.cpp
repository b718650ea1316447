#include "mapping/primitives.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "graph/ops/ops.h"
#include "tests/mapping/step_runner.h"

namespace wafersim {
namespace {

using ops::Value;

/// A line for each stretch of one layer, with the kind of each primitive and its outputs' shapes.
std::string outline(const Dataflow& dataflow) {
  constexpr std::string_view kKinds[] = {"contract", "map", "reduce", "move", "lookup"};
  std::string text;
  int layer = -1;
  for (const Primitive& primitive : dataflow.primitives) {
    if (std::exchange(layer, primitive.layer) != primitive.layer) {
      text += fmt::format("\n{}:", dataflow.layers[layer]);
    }
    text += fmt::format(" {}", kKinds[static_cast<int>(primitive.kind)]);
    for (const Access& output : primitive.outputs) {
      text += fmt::format("[{}]", fmt::join(dataflow.tensors[output.tensor].shape, ","));
    }
  }
  return text;
}

TEST_CASE("a training step is forward, backward, the overflow flag, then the updates") {
  const StepRecipe recipe{
      .layers = "[{type: dense, units: 6, activation: relu}, {type: dense, units: 3}]",
      .precision = "{policy: mixed_float16, loss_scale: dynamic}",
      .optimizer = "adam"};
  CHECK(outline(lower_to_primitives(recipe.build().graph)) == R"(
dense: map[4,6] map[6] contract[8,6] map[8,6]
dense_1: map[6,3] map[3] contract[8,3] map[8,3]
loss: lookup[8] reduce[8] map[8] map[8,3] reduce[8] map[8][8][8] map[8,3]
dense_1: contract[8,6] reduce[3] contract[6,3]
dense: map[8,6] reduce[6] contract[4,6] map[4,6] reduce[] map[] map[6] reduce[] map[]
dense_1: map[6,3] reduce[] map[] map[3] reduce[] map[] map[3][3][3] map[6,3][6,3][6,3]
dense: map[6][6][6] map[4,6][4,6][4,6])");
}

TEST_CASE("the backward pass of an activation keeps a single tensor") {
  for (const std::string name : {"relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu",
                                 "sigmoid", "tanh", "softplus", "softsign"}) {
    CAPTURE(name);
    const Dataflow dataflow = lower_to_primitives(
        StepRecipe{.layers = "[{type: dense, units: 3, activation: " + name + "}]"}.build().graph);
    const bool needs_input = name == "gelu" || name == "silu" || name == "softsign";
    CHECK(dataflow.primitives[1].outputs.size() == (needs_input ? 2 : 1));
  }
}

struct Fixture {
  ops::Builder builder{{"first", "second"}};
  Value x = builder.input("x", {2, 2}, kFloat32, false);

  std::string lowered() const { return outline(lower_to_primitives(builder.graph())); }
  TensorValues run(TensorValues given) const {
    GraphRunner runner(builder.graph());
    std::ranges::move(given, runner.values.begin());
    return runner.run();
  }
};

TEST_CASE_FIXTURE(Fixture, "an op that nothing needs is dropped, and does not split a map") {
  const Value twice = x * 2;
  reduce(Combine::sum, twice, {});
  builder.output("y", twice + 1);
  CHECK(lowered() == "\nfirst: map[2,2]");
}

TEST_CASE_FIXTURE(Fixture, "stopping a gradient costs nothing") {
  builder.output("y", x - stop_gradient(reduce_along(Combine::maximum, x, 1)));
  CHECK(lowered() == "\nfirst: reduce[2] map[2,2]");
}

TEST_CASE_FIXTURE(Fixture, "layers do not fuse, and each makes a generated value for itself") {
  const Value place = index(x, 1) + 1;
  const Value scaled = x * place;
  builder.enter(1);
  const TensorId y = builder.output("y", scaled + place);
  CHECK(lowered() == "\nfirst: map[2,2]\nsecond: map[2,2]");
  CHECK(run({{1, 2, 3, 4}})[y] == std::vector<float>{2, 6, 4, 10});
}

TEST_CASE_FIXTURE(Fixture, "a batch does not fuse with a weight of the same shape") {
  const Value rows = builder.input("rows", {2, 2}, kFloat32, true);
  const Value narrow = cast(x, kFloat16);
  builder.output("y", cast(rows, kFloat16) * narrow);
  CHECK(lowered() == "\nfirst: map[2,2] map[2,2]");
}

TEST_CASE_FIXTURE(Fixture, "a sum and small ops between those of a batch do not split their map") {
  const Value rows = builder.input("rows", {2, 3}, kFloat32, true);
  const Value twice = rows * 2;
  const Value mean = reduce_along(Combine::sum, rows, 1) / 3;
  const TensorId y = builder.output("y", twice - mean);
  CHECK(lowered() == "\nfirst: reduce[2] map[2] map[2,3]");
  CHECK(run({{}, {1, 2, 3, 4, 5, 6}})[y] == std::vector<float>{0, 2, 4, 3, 5, 7});
}

TEST_CASE_FIXTURE(Fixture, "a map that is put off still reads a variable before it changes") {
  const Value rows = builder.input("rows", {2, 2}, kFloat32, true);
  const Value w = builder.variable("w", {2}, kFloat32, MemoryKind::weights);
  const Value scaled = rows * w;
  builder.assign(w, w + 1);
  const TensorId y = builder.output("y", scaled + 1);
  CHECK(run({{}, {1, 2, 3, 4}, {10, 20}})[y] == std::vector<float>{11, 41, 31, 81});
}

TEST_CASE_FIXTURE(Fixture, "a map does not read its own result at another place") {
  const Value twice = x * 2;
  const TensorId y = builder.output("y", twice + spread(twice, x.shape, {1, 0}));
  CHECK(lowered() == "\nfirst: map[2,2] map[2,2]");
  CHECK(run({{1, 2, 3, 4}})[y] == std::vector<float>{4, 10, 10, 16});
}

TEST_CASE_FIXTURE(Fixture, "a map does not overwrite what it reads at another place") {
  const Value w = builder.variable("w", {2, 2}, kFloat32, MemoryKind::weights);
  builder.assign(w, x + spread(w, w.shape, {1, 0}));
  CHECK(lowered() == "\nfirst: map[2,2] map[2,2]");
  CHECK(run({{0, 0, 0, 0}, {1, 2, 3, 4}})[w.id] == std::vector<float>{1, 3, 2, 4});
}

TEST_CASE("a step that overflows changes no variable") {
  const StepRecipe recipe{.precision = "{policy: mixed_float16, loss_scale: dynamic}",
                          .optimizer = "adam"};
  for (const bool overflows : {false, true}) {
    const StepRunner runner(recipe, {.learning_rate = 0.1, .loss_scale = overflows ? 1e7 : 128});
    const TensorValues after = runner.run();
    CHECK(after[*runner.step.overflow][0] == overflows);
    for (const auto& variable : runner.step.variables) {
      CHECK((after[variable.tensor] == runner.values[variable.tensor]) == overflows);
    }
  }
}

TEST_CASE("a loss scale saves a gradient that would underflow in float16") {
  // A gradient of 2^-13 flows back through a weight of 2^-13.
  const StepRecipe recipe{
      .input = "[1]",
      .layers =
          "[{type: dense, units: 1, use_bias: false, kernel_initializer: zeros},"
          " {type: dense, units: 1, use_bias: false,"
          "  kernel_initializer: {type: constant, value: 0.0001220703125}}]",
      .loss = "mean_squared_error",
      .precision = "{policy: mixed_float16, loss_scale: dynamic}",
      .batch = 1};
  for (const auto& [scale, weight] : {std::pair{1.0, 0.f}, std::pair{0x1p15, 0x1p-26f}}) {
    StepRunner runner(recipe, {.learning_rate = 1, .loss_scale = scale});
    runner.values[runner.step.inputs[0]] = {1};
    runner.values[runner.step.labels[0]] = {0x1p-14};
    CHECK(runner.run()[runner.step.variables[0].tensor][0] == weight);
  }
}

TEST_CASE("a row of padding does not move the weights") {
  StepRunner runner(StepRecipe{});
  runner.values[*runner.step.sample_weights].back() = 0;
  const TensorValues before = runner.run();
  runner.values[runner.step.inputs[0]].back() += 5;
  const TensorValues after = runner.run();
  CHECK(after[*runner.step.losses] != before[*runner.step.losses]);
  for (const auto& variable : runner.step.variables) {
    CHECK(after[variable.tensor] == before[variable.tensor]);
  }
}

TEST_CASE("a crossentropy clips probabilities, but not the logits of a last softmax") {
  const auto loss_after = [](const std::string& layer) {
    StepRunner runner(StepRecipe{.input = "[2]",
                                 .layers = "[" + layer + ", {type: dropout, rate: 0.5}]",
                                 .loss = "sparse_categorical_crossentropy",
                                 .mode = Mode::eval,
                                 .batch = 1});
    runner.values[runner.step.inputs[0]] = {0, 100};
    runner.values[runner.step.labels[0]] = {0};
    return runner.run()[*runner.step.losses][0];
  };
  CHECK(loss_after("{type: softmax}") == 100);
  CHECK(loss_after("{type: relu}") == doctest::Approx(-std::log(1e-7)));
}

TEST_CASE("dropout keeps the mean, and draws afresh in each step of training alone") {
  const auto mean_output = [](Mode mode, int64_t step) {
    StepRunner runner(StepRecipe{
        .input = "[10000, 1]",
        .layers = "[{type: dense, units: 1, kernel_initializer: ones}, {type: dropout, rate: 0.2}]",
        .loss = "mean_absolute_error",
        .mode = mode,
        .batch = 1});
    runner.values[runner.step.inputs[0]].assign(10000, 1);
    runner.values[runner.step.labels[0]].assign(10000, 0);
    return runner.run({.step = step})[*runner.step.losses][0];
  };
  CHECK(std::abs(mean_output(Mode::train, 0) - 1) < 0.02);
  CHECK(mean_output(Mode::train, 0) != mean_output(Mode::train, 1));
  CHECK(mean_output(Mode::eval, 0) == doctest::Approx(1));
}

}  // namespace
}  // namespace wafersim

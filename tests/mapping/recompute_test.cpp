#include "mapping/recompute.h"

#include <fmt/format.h>

#include <map>

#include "graph/ops/gradients.h"
#include "graph/ops/ops.h"
#include "tests/mapping/step_runner.h"
#include "tests/support/numerics.h"
#include "tests/support/random_model.h"

namespace wafersim::testing {
namespace {

/// The most bytes of batched temporaries that are alive at once.
int64_t peak_bytes(const Dataflow& dataflow) {
  std::map<TensorId, std::pair<size_t, size_t>> lives;
  for (size_t index = 0; index < dataflow.primitives.size(); ++index) {
    for (const Access& output : dataflow.primitives[index].outputs) {
      const Tensor& tensor = dataflow.tensors[output.tensor];
      if (tensor.batched && tensor.lifetime == Lifetime::temporary) {
        lives[output.tensor] = {index, index};
      }
    }
    for (const Access& input : dataflow.primitives[index].inputs) {
      if (lives.contains(input.tensor)) lives[input.tensor].second = index;
    }
  }
  std::map<size_t, int64_t> changes;
  for (const auto& [id, life] : lives) {
    changes[life.first] += dataflow.tensors[id].bytes();
    changes[life.second + 1] -= dataflow.tensors[id].bytes();
  }
  int64_t alive = 0, peak = 0;
  for (const auto& [index, change] : changes) peak = std::max(peak, alive += change);
  return peak;
}

int64_t repeats_in(const Dataflow& dataflow) {
  return std::ranges::count_if(dataflow.primitives, &Primitive::is_repeat);
}

/// Whether a step leaves the same values and counts the same faults with recomputation.
bool changes_nothing(const GraphRunner& runner, Recomputation how = {}) {
  const Dataflow thrifty = with_recomputation(runner.dataflow, how);
  TensorValues plain = runner.values, repeated = runner.values;
  repeated.resize(thrifty.tensors.size());
  const RandomKey key{.seed = 1, .step = 2};
  const bool same_faults = ValuesEngine(runner.dataflow, 1).run(plain, key).layers ==
                           ValuesEngine(thrifty, 1).run(repeated, key).layers;
  repeated.resize(plain.size());
  return same_faults && std::ranges::equal(plain, repeated, [](const auto& a, const auto& b) {
           return identical(a, b);
         });
}

StepRecipe recipe_of(const std::vector<std::string>& layers) {
  return {.layers = fmt::format("[{}, {{type: dense, units: 3}}]", fmt::join(layers, ", ")),
          .precision = "{policy: mixed_float16, loss_scale: dynamic}"};
}

/// Feed-forward blocks around a residual stream of 8 features.
StepRecipe residual_blocks(int blocks) {
  std::vector<std::string> layers{"{type: dense, units: 8, name: stream0}"};
  for (int i = 0; i < blocks; ++i) {
    layers.push_back(
        fmt::format("{{type: dense, units: 32, activation: gelu}}, {{type: dense, units: 8}},"
                    " {{type: dropout, rate: 0.1, name: branch{0}}},"
                    " {{type: add, inputs: [stream{0}, branch{0}], name: stream{1}}}",
                    i, i + 1));
  }
  return recipe_of(layers);
}

TEST_CASE("recomputation changes no value and no count of faults in deep dense graphs") {
  int with_repeats = 0;
  CHECK(rc::check([&] {
    std::vector<std::string> layers{"{type: dense, units: 6, name: l0}"};
    for (int i = 1, count = pick(2, 24); i < count; ++i) {
      const std::array kinds{
          fmt::format("dense, units: 6, activation: {}",
                      *rc::gen::element<std::string>("relu", "gelu", "silu", "softmax", "linear")),
          fmt::format("{}, inputs: [l{}, l{}]", pick(0, 1) ? "add" : "multiply", i - 1,
                      pick(0, i - 1)),
          std::string("dropout, rate: 0.3")};
      layers.push_back(fmt::format("{{name: l{}, type: {}}}", i, kinds[std::max(0, pick(-1, 2))]));
    }
    const StepRunner runner(recipe_of(layers));
    with_repeats += repeats_in(with_recomputation(runner.dataflow)) > 0;
    return changes_nothing(runner, {.percent = pick(0, 100)});
  }));
  CHECK(with_repeats > 30);
}

TEST_CASE("nor does it in models with every kind of layer") {
  int with_repeats = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const StepRecipe recipe{.batch = 3, .whole_model = RandomModel(seed, 20).text()};
    CAPTURE(recipe.whole_model);
    const StepRunner runner(recipe);
    with_repeats += repeats_in(with_recomputation(runner.dataflow)) > 0;
    CHECK(changes_nothing(runner));
    CHECK(changes_nothing(runner, {.percent = 0}));
  }
  CHECK(with_repeats > 10);
}

TEST_CASE("a residual network keeps its stream alone, and repeats no product that ends a block") {
  const Dataflow plain = lower_to_primitives(residual_blocks(12).build().graph);
  const Dataflow thrifty = with_recomputation(plain);
  CHECK(peak_bytes(thrifty) < peak_bytes(plain) / 3);

  // A block more costs one tensor of the stream, and the first product and its activation again.
  const Dataflow longer =
      with_recomputation(lower_to_primitives(residual_blocks(13).build().graph));
  CHECK(peak_bytes(longer) - peak_bytes(thrifty) == StepRecipe().batch * 8 * kFloat16.bytes());
  CHECK(repeats_in(longer) - repeats_in(thrifty) == 2);
}

TEST_CASE("stretches that keep their products repeat none, and still save memory") {
  const Dataflow plain = lower_to_primitives(residual_blocks(12).build().graph);
  const auto products_repeated = [&](int percent) {
    return std::ranges::count_if(
        with_recomputation(plain, {.percent = percent}).primitives, [](const Primitive& primitive) {
          return primitive.is_repeat && primitive.kind == Primitive::Kind::contract;
        });
  };
  CHECK(products_repeated(0) == 0);
  CHECK(products_repeated(50) > 0);
  CHECK(products_repeated(50) < products_repeated(100));
  CHECK(peak_bytes(with_recomputation(plain, {.percent = 0})) < peak_bytes(plain) * 0.75);
}

TEST_CASE("a chain keeps every few layers") {
  const std::vector<std::string> layers(30, "{type: dense, units: 16, activation: relu}");
  const Dataflow plain = lower_to_primitives(recipe_of(layers).build().graph);
  CHECK(peak_bytes(with_recomputation(plain)) < peak_bytes(plain) * 0.6);
}

TEST_CASE("inference has nothing to repeat") {
  StepRecipe recipe = residual_blocks(4);
  recipe.mode = Mode::eval;
  CHECK(repeats_in(with_recomputation(lower_to_primitives(recipe.build().graph))) == 0);
}

TEST_CASE("what was made from a variable that has since changed is not made again") {
  ops::Builder builder({"only"});
  const ops::Value x = builder.input("x", {4, 3}, kFloat32, true);
  const ops::Value drift = builder.variable("drift", {3}, kFloat32, MemoryKind::weights);
  const ops::Value matrix = builder.variable("matrix", {3, 3}, kFloat32, MemoryKind::weights);
  ops::Value y = tanh(matmul(x, matrix) + drift);
  builder.assign(drift, drift + 1);
  for (int layer = 0; layer < 12; ++layer) y = tanh(matmul(y, matrix));
  builder.output("gradient", *ops::gradients(y, x, std::array{matrix})[0]);

  GraphRunner runner(builder.graph());
  for (const ops::Value& given : {x, drift, matrix}) {
    runner.values[given.id] = random_values(given.shape, -1, 1, given.id);
  }
  CHECK(repeats_in(with_recomputation(runner.dataflow)) > 0);
  CHECK(changes_nothing(runner));
}

}  // namespace
}  // namespace wafersim::testing

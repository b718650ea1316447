#include "sim/values/values_engine.h"

#include "base/error.h"
#include "pe/random.h"
#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

using Kind = Primitive::Kind;

/// A map of one function of its inputs.
Primitive map_of(Function function, const Shape& space, std::vector<Access> inputs, Access output) {
  Primitive map{Kind::map, space, inputs, {output}};
  for (int i = 0; i < std::ssize(inputs); ++i) map.expression.steps.push_back({.parameter = i});
  map.expression.steps.push_back({function, kFloat32, {0, 1, 2}});
  map.expression.results = {static_cast<int>(inputs.size())};
  return map;
}

/// Squares x, reshapes it, adds its transpose to a variable, and gives the variable's sum.
enum : TensorId { kX, kSquares, kMatrix, kVariable, kSum, kUnused };
const Dataflow kAccumulate{
    .layers = {"first", "second"},
    .tensors =
        {{.name = "x", .shape = {6}, .format = kFloat16, .lifetime = Lifetime::input, .layer = 1},
         {.shape = {6}},
         {.shape = {3, 2}},
         {.name = "variable", .shape = {2, 3}, .lifetime = Lifetime::variable},
         {.lifetime = Lifetime::output},
         {.shape = {int64_t{1} << 40}}},
    .primitives = {map_of(Function::multiply, {6}, {{kX, {0}}, {kX, {0}}}, {kSquares, {0}}),
                   {Kind::move, {3, 2}, {{kSquares}}, {{kMatrix, {0, 1}}}},
                   map_of(Function::add, {2, 3}, {{kVariable, {0, 1}}, {kMatrix, {1, 0}}},
                          {kVariable, {0, 1}}),
                   {Kind::reduce, {2, 3}, {{kVariable, {0, 1}}}, {{kSum}}}}};

TensorValues starting_values(std::vector<float> x) {
  TensorValues values(kAccumulate.tensors.size());
  values[kX] = std::move(x);
  values[kVariable].assign(6, 0);
  return values;
}

TEST_CASE("steps update variables and give outputs") {
  ValuesEngine engine(kAccumulate, 1);
  TensorValues values = starting_values({1, 2, 3, 4, 5, 6});
  engine.run(values, {});
  engine.run(values, {});
  CHECK(values[kVariable] == std::vector<float>{2, 18, 50, 8, 32, 72});
  CHECK(values[kSum] == std::vector<float>{182});
}

TEST_CASE("a step rounds its inputs, and charges their faults to their layer") {
  TensorValues values = starting_values({1e-9f, 1e9f, 2049, 0, 0, 0});
  const StepCounts counts = ValuesEngine(kAccumulate, 1).run(values, {});
  CHECK(values[kX] == std::vector<float>{0, kInfinity, 2048, 0, 0, 0});
  CHECK(total_of(counts.layers[0]) == NumericCounts{});
  CHECK(counts.layers[1][Quantity::activations] == NumericCounts{.overflows = 1, .underflows = 1});
  CHECK(counts.first->layer == 1);
}

TEST_CASE("run_only rounds no input, and leaves temporaries with the caller") {
  ValuesEngine engine(kAccumulate, 1);
  TensorValues values = starting_values({2049, 0, 0, 0, 0, 1});
  engine.run_only(std::array{0}, values, {});
  engine.run_only(std::array{1}, values, {});
  CHECK(values[kMatrix] == std::vector<float>{2049 * 2049, 0, 0, 0, 0, 1});
  CHECK(values[kSum].empty());
}

TEST_CASE("a tensor of the wrong size is refused") {
  TensorValues values = starting_values({1, 2});
  CHECK_THROWS_WITH_AS(ValuesEngine(kAccumulate, 1).run(values, {}),
                       doctest::Contains("x has 2 values, not 6"), InternalError);
}

TEST_CASE("a map that is shared between threads draws by each element's place") {
  const Shape space{1, 700, 301};
  const Dataflow dataflow{{"noise"},
                          {{.shape = space, .lifetime = Lifetime::output}},
                          {map_of(Function::random, space, {}, {0, {0, 1, 2}})}};
  const RandomKey key{.seed = 3, .step = 4};
  std::vector<float> expected;
  for (int64_t i = 0; i < element_count(space); ++i) {
    expected.push_back(RandomStream(key, 0).uniform(i, kFloat32));
  }
  TensorValues values(1);
  ValuesEngine(dataflow, 2).run(values, key);
  CHECK(identical(values[0], expected));
}

TEST_CASE("a sum counts the faults that it makes, and none that it inherits") {
  const auto counts_of = [](std::vector<float> row, std::vector<float> column, Format format) {
    const Dataflow dataflow{{"product"},
                            {{.shape = {2, 2}, .lifetime = Lifetime::input},
                             {.shape = {2}, .lifetime = Lifetime::input},
                             {.shape = {2}, .format = format, .lifetime = Lifetime::output}},
                            {{Kind::contract, {2, 2}, {{0, {0, 1}}, {1, {1}}}, {{2, {0}}}}}};
    // The other row is NaN already, which must neither count nor excuse this one.
    TensorValues values{{kNaN, 1, row[0], row[1]}, column, {}};
    return total_of(ValuesEngine(dataflow, 1).run(values, {}).layers[0]);
  };
  on_every_target([&] {
    CHECK(counts_of({300, 1}, {300, 1}, kFloat16) == NumericCounts{.overflows = 1});
    CHECK(counts_of({1e30f, 1}, {1e30f, 1}, kFloat32) == NumericCounts{.overflows = 1});
    CHECK(counts_of({1e-5f, 0}, {1e-5f, 1}, kFloat16) == NumericCounts{.underflows = 1});
    CHECK(counts_of({kInfinity, 1}, {0, 1}, kFloat32) == NumericCounts{.nans = 1});
    CHECK(counts_of({1, 1}, {kInfinity, 1}, kFloat16) == NumericCounts{});
    CHECK(counts_of({1, 1}, {1, kNaN}, kFloat16) == NumericCounts{});
  });
}

}  // namespace
}  // namespace wafersim::testing

// Contractions and reductions against loops that follow the words of sim/dataflow.h.

#include <map>
#include <optional>
#include <random>

#include "sim/values/values_engine.h"
#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

/// The tensors that name an axis, as bits.
enum Names { kA = 1, kB = 2, kOut = 4 };

/// One primitive with its inputs. The output is the last tensor.
struct Problem {
  Dataflow dataflow{.layers = {"only"}};
  TensorValues values;
};

Access add_tensor(Problem& problem, const Shape& space, std::vector<int> axes, Format format,
                  Lifetime lifetime, std::mt19937& generator) {
  if (generator() % 2 == 0) std::ranges::shuffle(axes, generator);
  Tensor tensor{.format = format, .lifetime = lifetime};
  for (const int axis : axes) tensor.shape.push_back(space[axis]);
  std::vector<float>& values = problem.values.emplace_back();
  if (lifetime == Lifetime::input) {
    std::normal_distribution<float> normal;
    values.resize(element_count(tensor.shape));
    for (float& value : values) {
      value = round_to(format, std::ldexp(normal(generator), int(2 * normal(generator))));
    }
  }
  problem.dataflow.tensors.push_back(tensor);
  return {static_cast<TensorId>(problem.values.size() - 1), axes};
}

Format any_format(std::mt19937& generator) {
  return std::array{kFloat32, kFloat16, kBFloat16, kCbFloat16}[generator() % 4];
}

/// Gives a primitive tensors, values and an order, all drawn from the seed. `names` says for each
/// axis which tensors have it.
Problem make_problem(Primitive primitive, const std::vector<int>& names, int most_orders,
                     int seed) {
  std::mt19937 generator(seed);
  const auto axes_with = [&](int bit, bool named = true) {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(names); ++axis) {
      if (((names[axis] & bit) != 0) == named) axes.push_back(axis);
    }
    return axes;
  };
  Problem problem;
  const Format format = any_format(generator);
  for (int input = 0; input < (primitive.kind == Primitive::Kind::contract ? 2 : 1); ++input) {
    primitive.inputs.push_back(add_tensor(problem, primitive.space, axes_with(kA << input), format,
                                          Lifetime::input, generator));
  }
  // A short output would hide most differences in the order of a sum.
  const Format output_format = generator() % 3 == 0 ? any_format(generator) : kFloat32;
  primitive.outputs = {add_tensor(problem, primitive.space, axes_with(kOut), output_format,
                                  Lifetime::output, generator)};

  std::vector<int> summed = axes_with(kOut, false);
  std::ranges::shuffle(summed, generator);
  summed.resize(std::min<size_t>(summed.size(), most_orders));
  for (const int axis : summed) {
    primitive.order.push_back(
        {.cuts = {{axis, 1 + static_cast<int64_t>(generator() % primitive.space[axis])}}});
  }
  problem.dataflow.primitives = {primitive};
  return problem;
}

/// Up to `most` axes, of which any one may be long.
Shape any_space(int most) {
  Shape space(pick(1, most));
  for (int64_t& extent : space) extent = pick(1, 5);
  space[pick(0, static_cast<int>(space.size()) - 1)] = pick(1, 140);
  return space;
}

std::vector<float> by_plain_loops(const Problem& problem) {
  const Primitive& primitive = problem.dataflow.primitives[0];
  const Combine how = primitive.combine;
  PerAxis index{};
  const auto place = [&](const Access& access) {
    int64_t offset = 0;
    for (const int axis : access.axes) offset = offset * primitive.space[axis] + index[axis];
    return offset;
  };
  const auto input = [&](int i) { return problem.values[i][place(primitive.inputs[i])]; };
  const auto block = [&](size_t level) {
    if (level >= primitive.order.size()) return int64_t{0};
    return index[primitive.order[level].cuts[0].axis] / primitive.order[level].cuts[0].size;
  };

  const Tensor& output = problem.dataflow.tensors.back();
  std::vector<std::map<int64_t, std::map<int64_t, float>>> blocks(element_count(output.shape));
  const Box whole = Box::whole(primitive.space);
  do {
    auto& group = blocks[place(primitive.outputs[0])][block(0)];
    float& sum = group.try_emplace(block(1), identity_of(how)).first->second;
    sum = primitive.kind == Primitive::Kind::contract ? multiply_add(sum, input(0), input(1))
                                                      : combine(how, sum, input(0));
  } while (whole.advance(index));

  const auto join = [&](const auto& parts, auto value_of) {
    float total = value_of(parts.begin()->second);
    for (auto part = std::next(parts.begin()); part != parts.end(); ++part) {
      total = combine(how, total, value_of(part->second));
    }
    return total;
  };
  std::vector<float> totals;
  for (const auto& groups : blocks) {
    const float total =
        join(groups, [&](const auto& group) { return join(group, std::identity()); });
    totals.push_back(round_to(output.format, total));
  }
  return totals;
}

bool engine_agrees(const Problem& problem) {
  const std::vector<float> expected = by_plain_loops(problem);
  bool agrees = true;
  std::optional<NumericCounts> first_counts;
  for (const int threads : {1, 2}) {
    ValuesEngine engine(problem.dataflow, threads);
    on_every_target([&] {
      TensorValues values = problem.values;
      const NumericCounts counts = engine.run(values, {})[0];
      if (!first_counts) first_counts = counts;
      agrees &= identical(values.back(), expected) && counts == *first_counts;
    });
  }
  return agrees;
}

TEST_CASE("any contraction keeps the order of its sums") {
  CHECK(rc::check([] {
    const Shape space = any_space(5);
    std::vector<int> names(space.size());
    for (int& name : names)
      name = pick(0, 2) == 0 ? pick(1, kA | kB | kOut)
                             : *rc::gen::element(kA | kB, kA | kOut, kB | kOut);
    return engine_agrees(
        make_problem({Primitive::Kind::contract, space}, names, pick(0, 3) > 0, pick(0, 9999)));
  }));
}

TEST_CASE("any reduction keeps the order of its sums") {
  CHECK(rc::check([] {
    const Shape space = any_space(4);
    std::vector<int> names(space.size());
    for (int& name : names) name = kA | pick(0, 1) * kOut;
    const Combine how = *rc::gen::element(Combine::sum, Combine::sum, Combine::maximum);
    return engine_agrees(
        make_problem({.kind = Primitive::Kind::reduce, .space = space, .combine = how}, names,
                     pick(0, 2), pick(0, 9999)));
  }));
}

TEST_CASE("sums that are large enough to share between threads keep their order") {
  const Primitive product{Primitive::Kind::contract, {101, 70, 131}};
  const Primitive sum{Primitive::Kind::reduce, {20, 30, 300}};
  const Primitive maximum{
      .kind = Primitive::Kind::reduce, .space = {100, 1000}, .combine = Combine::maximum};
  for (const int seed : {1, 2, 3}) {
    CHECK(engine_agrees(make_problem(product, {kA | kOut, kA | kB, kB | kOut}, 1, seed)));
    CHECK(engine_agrees(make_problem(sum, {kA, kA, kA | kOut}, 2, seed)));
    CHECK(engine_agrees(make_problem(maximum, {kA | kOut, kA}, 1, seed)));
  }
}

}  // namespace
}  // namespace wafersim::testing

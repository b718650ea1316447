#include <random>

#include "pe/random.h"
#include "pe/walk.h"
#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

constexpr int kInputs = 3;
constexpr RandomKey kKey{.seed = 5, .step = 9};

Expression any_expression() {
  Expression expression;
  for (int index = 0, steps = pick(1, 12); index < steps; ++index) {
    const Function last = index < 2 || pick(0, 3) == 0 ? Function::random : Function::select;
    Step step{.function = pick(0, 4) == 0 ? Function::input : Function(pick(0, int(last))),
              .format = *rc::gen::element(kFloat32, kFloat16, kBFloat16, kCbFloat16),
              .parameter = pick(0, kInputs - 1),
              .constant = *rc::gen::element(0.0f, 0.1f, -3.0f, 1e-9f, 1e9f)};
    for (int i = 0; i < argument_count(step.function); ++i) step.arguments[i] = pick(0, index - 1);
    expression.steps.push_back(step);
  }
  const int last = static_cast<int>(expression.steps.size()) - 1;
  expression.results = {last, pick(0, last)};
  return expression;
}

/// A random expression over three axes, and inputs that are dense, repeated or transposed.
struct Problem {
  Expression expression = any_expression();
  Shape space{pick(1, 3), pick(1, 9), *rc::gen::element(1, 5, 16, 70)};
  std::array<PerAxis, kInputs> strides{
      row_major_strides(space), {0, pick(0, 1), pick(0, 1)}, {1, space[0], space[0] * space[1]}};
  std::array<std::vector<float>, kInputs> inputs;

  Problem() {
    std::mt19937 generator(pick(0, 1000));
    std::normal_distribution<float> normal;
    for (std::vector<float>& input : inputs) {
      input.resize(element_count(space));
      for (float& value : input) value = std::ldexp(normal(generator), int(8 * normal(generator)));
    }
  }

  /// The values of one step, from those of the steps before it.
  Evaluated step_alone(const Step& step, const std::vector<std::vector<float>>& earlier) const {
    std::vector<std::vector<float>> arguments;
    for (int i = 0; i < argument_count(step.function); ++i) {
      arguments.push_back(earlier[step.arguments[i]]);
    }
    if (!arguments.empty()) return evaluate_function(step.function, arguments, step.format);

    std::vector<float> values;
    PerAxis index{};
    do {
      const int which = step.parameter;
      values.push_back(step.function == Function::input
                           ? inputs[which][offset_of(index, strides[which])]
                       : step.function == Function::constant ? step.constant
                       : step.function == Function::index
                           ? static_cast<float>(index[which])
                           : RandomStream(kKey, which).uniform(std::ssize(values), step.format));
    } while (Box::whole(space).advance(index));
    const Format format = step.function == Function::input ? kFloat32 : step.format;
    return evaluate_function(Function::cast, {values}, format);
  }

  /// Evaluates a box. The outputs replace the first input and the last.
  NumericCounts evaluate_in_place(const Box& box) {
    std::vector<Strided<const float>> from;
    std::vector<Strided<float>> to;
    for (int i = 0; i < kInputs; ++i) {
      float* const data = inputs[i].data() + offset_of(box.origin, strides[i]);
      from.push_back({data, strides[i]});
      if (i != 1) to.push_back({data, strides[i]});
    }
    return evaluate(expression, space, box, from, to, kKey);
  }

  std::vector<float> in_row_major_order(int input) const {
    return step_alone({.parameter = input}, {}).values;
  }
};

/// The space in blocks of a random size.
std::vector<Box> any_split(const Shape& space) {
  Shape size, blocks;
  for (const int64_t extent : space) {
    size.push_back(pick(0, 1) == 0 ? extent : pick(1, static_cast<int>(extent)));
    blocks.push_back(ceil_div(extent, size.back()));
  }
  std::vector<Box> boxes;
  PerAxis block{};
  do {
    Box& box = boxes.emplace_back(Box::whole(space));
    for (int axis = 0; axis < box.rank; ++axis) {
      box.origin[axis] = block[axis] * size[axis];
      box.extent[axis] = std::min(size[axis], space[axis] - box.origin[axis]);
    }
  } while (Box::whole(blocks).advance(block));
  return boxes;
}

TEST_CASE("a fused expression equals its steps, in place, for any boxes and on every target") {
  CHECK(rc::check([] {
    const Problem problem;
    std::vector<std::vector<float>> steps;
    NumericCounts expected;
    for (const Step& step : problem.expression.steps) {
      const Evaluated result = problem.step_alone(step, steps);
      steps.push_back(result.values);
      expected += result.counts;
    }
    on_every_target([&] {
      Problem copy = problem;
      NumericCounts counts;
      for (const Box& box : any_split(problem.space)) counts += copy.evaluate_in_place(box);
      RC_ASSERT(identical(copy.in_row_major_order(0), steps[problem.expression.results[0]]));
      RC_ASSERT(identical(copy.in_row_major_order(2), steps[problem.expression.results[1]]));
      RC_ASSERT(counts == expected);
    });
  }));
}

TEST_CASE("two outputs may swap their inputs") {
  const Expression swap{{{.parameter = 0}, {.parameter = 1}}, {1, 0}};
  const Shape space{2048};
  std::vector<float> a(space[0], 1), b(space[0], 2);
  const Strided<const float> inputs[] = {{a.data(), {1}}, {b.data(), {1}}};
  const Strided<float> outputs[] = {{a.data(), {1}}, {b.data(), {1}}};
  evaluate(swap, space, Box::whole(space), inputs, outputs, {});
  CHECK(a == std::vector<float>(space[0], 2));
  CHECK(b == std::vector<float>(space[0], 1));
}

}  // namespace
}  // namespace wafersim::testing

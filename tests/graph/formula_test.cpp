#include "graph/formula/formula.h"

#include <doctest/doctest.h>

#include <random>

#include "graph/model/model.h"
#include "tests/support/refusal.h"

namespace wafersim {
namespace {

Model with_layer(const std::string& layer) {
  return read_model(Setting::parse("{input: {shape: [3, 4]}, layers: [{" + layer + "}]}", "test"));
}

Formula random_formula(std::mt19937& random, int depth) {
  if (depth == 0) return random() % 2 == 0 ? Formula{.variable = "a"} : Formula{.number = 0.5};
  // The first are the operators.
  Formula formula{&formula_functions()[random() % 14]};
  while (formula.arguments.size() < formula.function->argument_count) {
    formula.arguments.push_back(random_formula(random, static_cast<int>(random() % depth)));
  }
  return formula;
}

TEST_CASE("a formula's operators bind as in arithmetic") {
  const double inputs[] = {8, 2};
  CHECK(evaluate(formula_of("a - b - 1"), inputs) == 5);
  CHECK(evaluate(formula_of("a / b * -b + 1e1"), inputs) == 2);
  CHECK(evaluate(formula_of("where(a <= b * 4, max(a, inf), 0) > 9"), inputs) == 1);
}

TEST_CASE("a formula is read as it was written") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Formula formula = random_formula(random, 4);
    CAPTURE(formula.text());
    CHECK((formula_of(formula.text()) == formula));
  }
}

TEST_CASE("a layer's own weights are parameters, and its constants are not") {
  const Model model = with_layer(
      "type: formula, formula: a * gain + mask, weights: {gain: [4]}, constants: {mask: [2, 3, "
      "1]}");
  CHECK(model.parameters() == 4);
  CHECK(model.layers[0].output_shape == Shape{2, 3, 4});
}

TEST_CASE("mistakes in single operations are explained") {
  CHECK_REFUSED(with_layer("type: formula, formula: a ** 2"), "before '* 2'");
  CHECK_REFUSED(with_layer("type: formula, formula: sigmod(a)"), "sigmoid");
  CHECK_REFUSED(with_layer("type: formula, formula: max(a)"), "give it 2");
  CHECK_REFUSED(with_layer("type: formula, formula: a + b"), "'b' is no input");
  CHECK_REFUSED(with_layer("type: formula, formula: " + std::string(2000, '(')), "1000 characters");
  CHECK_REFUSED(with_layer("type: einsum, equation: 'ij,ij->i', weights: {kernel: [3, 5]}"),
                "does not fit");
  CHECK_REFUSED(with_layer("type: einsum, equation: 'ii,i->i', weights: {kernel: [3]}"),
                "its own letter");
  CHECK_REFUSED(with_layer("type: dense, units: 2, shares: {bias: other}"), "<layer>/<weight>");
}

}  // namespace
}  // namespace wafersim

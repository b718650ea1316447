#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/import/operators/families/families.h"

namespace wafersim::operators {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<double> results_of(const Formula& formula, const std::vector<Array>& operands,
                               const Shape& shape, ElementType type) {
  std::vector<std::vector<double>> columns(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    columns[i].reserve(element_count(shape));
    operands[i].compact().expanded(shape).for_each_element(
        [&](double x) { columns[i].push_back(x); });
  }
  std::vector<double> row(operands.size());
  for (size_t place = 0; place < columns[0].size(); ++place) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = columns[i][place];
    const double exact = evaluate(formula, row);
    columns[0][place] = type == ElementType::real ? static_cast<float>(exact) : exact;
  }
  return std::move(columns[0]);
}

Array fold(Context& c, const Formula& formula, const std::vector<Array>& operands,
           ElementType type) {
  Shape shape;
  for (const Array& x : operands) shape = common_shape(shape, x.compact().shape());
  return constant_when_read(c, shape, type,
                            [=] { return results_of(formula, operands, shape, type); });
}

struct Default {
  std::string_view attribute;
  double value;
};

/// Its formula names the inputs, and then these attributes.
Operator by_formula(std::string_view name, size_t inputs, std::string_view formula,
                    std::optional<ElementType> type = {}, std::string_view attributes = {},
                    const std::vector<Default>& defaults = {}) {
  const auto translate = [=](Context& c) {
    std::vector<Array> operands = c.inputs();
    require(operands.size() == inputs, "it has the wrong number of inputs");
    for (const auto& [key, value] : defaults) operands.push_back(number(c.real(key, value)));
    return compute(c, formula, operands, type);
  };
  return {name, translate, attributes};
}

Operator with_alpha(std::string_view name, double alpha, std::string_view formula,
                    size_t inputs = 1) {
  return by_formula(name, inputs, formula, {}, "alpha", {{"alpha", alpha}});
}

Operator predicate(std::string_view name, size_t inputs, std::string_view formula) {
  return by_formula(name, inputs, formula, ElementType::truth);
}

Array of_all_inputs(Context& c, std::string_view formula) {
  const std::vector<Array> inputs = c.inputs();
  Array result = inputs.front();
  for (size_t i = 1; i < inputs.size(); ++i) result = compute(c, formula, {result, inputs[i]});
  return result;
}

Array mean(Context& c) {
  return compute(c, "a / b", {of_all_inputs(c, "a + b"), number(std::ssize(c.inputs()))});
}

Array divide(Context& c) {
  const bool is_real = c.input().type == ElementType::real;
  return compute(c, is_real ? "a / b" : "trunc(a / b)", {c.input(0), c.input(1)});
}

Array modulo(Context& c) {
  return compute(c, c.flag("fmod") ? "a - trunc(a / b) * b" : "a - floor(a / b) * b",
                 {c.input(0), c.input(1)});
}

Array clip(Context& c) {
  const auto bound = [&](std::string_view name, size_t place, double none) {
    return c.has_input(place) ? c.input(place) : number(c.real(name, none));
  };
  const auto bounded = [&](const Array& x, std::string_view formula, const Array& limit) {
    const bool is_open = limit.is_constant() && limit.size() == 1 &&
                         std::abs(c.elements(limit)[0]) >= std::numeric_limits<float>::max();
    return is_open ? x : compute(c, formula, {x, limit});
  };
  const auto is = [&](const Array& limit, double value) {
    return limit.is_constant() && limit.size() == 1 && c.elements(limit)[0] == value;
  };
  const Array least = bound("min", 1, -kInfinity);
  const Array most = bound("max", 2, kInfinity);
  // In the frameworks an element that lies on a bound keeps its gradient, except in ReLU6.
  const bool is_relu6 = is(least, 0) && is(most, 6);
  const Array above = bounded(c.input(), is_relu6 ? "max(a, b)" : "max(b, a)", least);
  return bounded(above, is_relu6 ? "min(a, b)" : "min(b, a)", most);
}

Array gelu(Context& c) {
  const std::string form = c.text("approximate", "none");
  require(form == "none" || form == "tanh", "'approximate' is neither none nor tanh");
  return compute(c, form == "tanh" ? "gelu_approximate(a)" : "gelu(a)", {c.input()});
}

Array is_infinite(Context& c) {
  return compute(
      c, "(a == inf) * b + (a == -inf) * c",
      {c.input(), number(c.flag("detect_positive", true)), number(c.flag("detect_negative", true))},
      ElementType::truth);
}

/// The precision policy chooses the format of real numbers, so no cast between them remains.
Array converted(Context& c, Array x, ElementType type) {
  if (type == ElementType::truth && x.type != type) return compute(c, "a != 0", {x}, type);
  if (type == ElementType::whole && x.type == ElementType::real) {
    return compute(c, "trunc(a)", {x}, type);
  }
  x.type = type;
  return x;
}

Array cast(Context& c) {
  const std::optional<ElementType> type = element_type_numbered(c.integer("to", {}));
  if (!type) throw Untranslatable("to a type that is no ordinary number");
  // A script that casts a mask to 16 bits goes on in those, with all their risks.
  const Array& x = c.input();
  const bool narrows = is_16_bit_float(c.integer("to", {}));
  if (c.is_traced() && narrows && x.layer && c.draft(*x.layer).exact)
    return compute(c, "a", {x}, type);
  return converted(c, x, *type);
}

Array where(Context& c) {
  const Array& condition = c.input(0);
  if (condition.is_constant() && condition.compact().size() == 1) {
    const Shape shape = common_shape(c.input(1).shape(), c.input(2).shape());
    const bool holds = c.elements(condition.compact())[0] != 0;
    return c.input(holds ? 1 : 2).expanded(common_shape(shape, condition.shape()));
  }
  return compute(c, "where(a, b, c)", {condition, c.input(1), c.input(2)}, c.input(1).type);
}

}  // namespace

Array compute(Context& c, std::string_view formula, const std::vector<Array>& operands,
              std::optional<ElementType> type) {
  if (!type) type = operands.front().type;
  Shape shape;
  for (const Array& x : operands) shape = common_shape(shape, x.shape());
  if (element_count(shape) == 0) return constant(shape, {}, *type);
  if (std::ranges::all_of(operands, &Array::is_constant)) {
    return fold(c, formula_of(formula), operands, *type).expanded(shape);
  }

  std::vector<Array> aligned;
  for (const Array& x : operands) aligned.push_back(x.with_rank(static_cast<int>(shape.size())));
  const auto arrangement = Arrangement::as_stored(c, aligned);
  Shape of_sample;
  for (Array& x : aligned) {
    x = arrangement.sample_of(c, x);
    of_sample = common_shape(of_sample, x.shape());
    x = x.compact();
  }
  return arrangement.seen(c, emit_formula(c, formula_of(formula), aligned, of_sample, *type));
}

Operators elementwise_operators() {
  return {
      by_formula("Add", 2, "a + b"),
      by_formula("Sub", 2, "a - b"),
      by_formula("Mul", 2, "a * b"),
      {"Div", divide},
      {"Mod", modulo, "fmod"},
      by_formula("Pow", 2, "pow(a, b)"),
      {"Sum", [](Context& c) { return of_all_inputs(c, "a + b"); }},
      {"Max", [](Context& c) { return of_all_inputs(c, "max(a, b)"); }},
      {"Min", [](Context& c) { return of_all_inputs(c, "min(a, b)"); }},
      {"Mean", mean},

      by_formula("Abs", 1, "abs(a)"),
      by_formula("Neg", 1, "-a"),
      by_formula("Sign", 1, "sign(a)"),
      by_formula("Reciprocal", 1, "1 / a"),
      by_formula("Sqrt", 1, "sqrt(a)"),
      by_formula("Exp", 1, "exp(a)"),
      by_formula("Expm1", 1, "expm1(a)"),
      by_formula("Log", 1, "log(a)"),
      by_formula("Log1p", 1, "log1p(a)"),
      by_formula("Erf", 1, "erf(a)"),
      by_formula("Sin", 1, "sin(a)"),
      by_formula("Cos", 1, "cos(a)"),
      by_formula("Tan", 1, "sin(a) / cos(a)"),
      by_formula("StopGradient", 1, "stop_gradient(a)"),
      by_formula("Round", 1, "round(a)"),
      by_formula("Floor", 1, "floor(a)"),
      by_formula("Ceil", 1, "ceil(a)"),

      by_formula("Relu", 1, "relu(a)"),
      by_formula("Sigmoid", 1, "sigmoid(a)"),
      by_formula("Tanh", 1, "tanh(a)"),
      by_formula("Softplus", 1, "softplus(a)"),
      by_formula("Softsign", 1, "a / (1 + abs(a))"),
      by_formula("Mish", 1, "a * tanh(softplus(a))"),
      by_formula("HardSwish", 1, "a * min(max(a / 6 + 0.5, 0), 1)"),
      by_formula("PRelu", 2, "where(a > 0, a, a * b)"),
      with_alpha("LeakyRelu", 0.01, "where(a > 0, a, a * b)"),
      with_alpha("ThresholdedRelu", 1, "where(a > b, a, 0)"),
      with_alpha("Elu", 1, "where(a > 0, a, b * expm1(min(a, 0)))"),
      with_alpha("Celu", 1, "where(a > 0, a, b * expm1(min(a, 0) / b))"),
      with_alpha("Swish", 1, "a * sigmoid(b * a)"),
      with_alpha("SwiGLU", 1, "a * sigmoid(c * a) * b", 2),
      by_formula("Selu", 1, "c * where(a > 0, a, b * expm1(min(a, 0)))", {}, "alpha gamma",
                 {{"alpha", 1.6732632423543772}, {"gamma", 1.0507009873554805}}),
      by_formula("HardSigmoid", 1, "min(max(b * a + c, 0), 1)", {}, "alpha beta",
                 {{"alpha", 0.2}, {"beta", 0.5}}),
      {"Gelu", gelu, "approximate"},
      {"GeGLU", [](Context& c) { return compute(c, "a * b", {gelu(c), c.input(1)}); },
       "approximate"},
      {"Clip", clip, "min max", 1},

      predicate("Equal", 2, "a == b"),
      predicate("Less", 2, "a < b"),
      predicate("LessOrEqual", 2, "a <= b"),
      predicate("Greater", 2, "a > b"),
      predicate("GreaterOrEqual", 2, "a >= b"),
      predicate("And", 2, "a * b"),
      predicate("Or", 2, "max(a, b)"),
      predicate("Xor", 2, "a != b"),
      predicate("Not", 1, "1 - a"),
      predicate("IsNaN", 1, "a != a"),
      {"IsInf", is_infinite, "detect_negative detect_positive"},
      {"Where", where},

      {"Identity", [](Context& c) { return c.input(); }},
      {"Cast", cast, "to saturate round_mode"},
      {"CastLike", [](Context& c) { return converted(c, c.input(0), c.input(1).type); },
       "saturate round_mode"},
  };
}

}  // namespace wafersim::operators

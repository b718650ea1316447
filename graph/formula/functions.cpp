#include "graph/formula/functions.h"

#include <cmath>
#include <numbers>

#include "graph/layers/activations.h"
#include "graph/ops/composed.h"

namespace wafersim {
namespace {

using ops::Operand;
using ops::Value;
using N = const FormulaFunction::Numbers&;
using X = const FormulaFunction::Operands&;

template <Function function>
Operand basic(X x) {
  return ops::elementwise(function, x);
}

template <Value (*function)(const Value&)>
Operand of_one(X x) {
  return function(*x[0].value);
}

Operand activated(std::string_view name, X x) {
  return activation_named(name)(*x[0].value, {}).value;
}

/// Unlike 1 - (b < a), this is false for a NaN.
Operand at_most(const Operand& a, const Operand& b) { return less(a, b) + equal(a, b); }

Operand choose(X x) {
  if (x[0].value) return select(*x[0].value, x[1], x[2]);
  return x[0].constant != 0 ? x[1] : x[2];
}

double truth(bool holds) { return holds ? 1 : 0; }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double nan_or(N n, double result) { return std::isunordered(n[0], n[1]) ? n[0] + n[1] : result; }

double gelu_with_tanh(double x) {
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x * (1 + std::tanh(inner)) / 2;
}

constexpr Binding kCompares = Binding::comparison;

constexpr FormulaFunction kFunctions[] = {
    {"<=", 2, [](N n) { return truth(n[0] <= n[1]); }, [](X x) { return at_most(x[0], x[1]); },
     kCompares},
    {">=", 2, [](N n) { return truth(n[0] >= n[1]); }, [](X x) { return at_most(x[1], x[0]); },
     kCompares},
    {"<", 2, [](N n) { return truth(n[0] < n[1]); }, basic<Function::less>, kCompares},
    {">", 2, [](N n) { return truth(n[0] > n[1]); }, [](X x) { return Operand(less(x[1], x[0])); },
     kCompares},
    {"==", 2, [](N n) { return truth(n[0] == n[1]); }, basic<Function::equal>, kCompares},
    {"!=", 2, [](N n) { return truth(n[0] != n[1]); },
     [](X x) { return Operand(equal(equal(x[0], x[1]), 0)); }, kCompares},
    {"+", 2, [](N n) { return n[0] + n[1]; }, basic<Function::add>, Binding::sum},
    {"-", 2, [](N n) { return n[0] - n[1]; }, basic<Function::subtract>, Binding::sum},
    {"*", 2, [](N n) { return n[0] * n[1]; }, basic<Function::multiply>, Binding::product},
    {"/", 2, [](N n) { return n[0] / n[1]; }, basic<Function::divide>, Binding::product},
    {"-", 1, [](N n) { return -n[0]; }, basic<Function::negate>, Binding::sign},

    {"where", 3, [](N n) { return n[0] != 0 ? n[1] : n[2]; }, choose},
    {"max", 2, [](N n) { return nan_or(n, std::fmax(n[0], n[1])); }, basic<Function::maximum>},
    {"min", 2, [](N n) { return nan_or(n, std::fmin(n[0], n[1])); }, basic<Function::minimum>},
    {"pow", 2, [](N n) { return std::pow(n[0], n[1]); },
     [](X x) { return Operand(ops::power(x[0], x[1])); }},
    {"abs", 1, [](N n) { return std::abs(n[0]); }, basic<Function::abs>},
    {"sqrt", 1, [](N n) { return std::sqrt(n[0]); }, basic<Function::sqrt>},
    {"exp", 1, [](N n) { return std::exp(n[0]); }, basic<Function::exp>},
    {"expm1", 1, [](N n) { return std::expm1(n[0]); }, basic<Function::expm1>},
    {"log", 1, [](N n) { return std::log(n[0]); }, basic<Function::log>},
    {"log1p", 1, [](N n) { return std::log1p(n[0]); }, basic<Function::log1p>},
    {"tanh", 1, [](N n) { return std::tanh(n[0]); }, basic<Function::tanh>},
    {"erf", 1, [](N n) { return std::erf(n[0]); }, basic<Function::erf>},
    {"sin", 1, [](N n) { return std::sin(n[0]); }, of_one<ops::sine>},
    {"cos", 1, [](N n) { return std::cos(n[0]); }, of_one<ops::cosine>},
    {"sign", 1, [](N n) { return truth(n[0] > 0) - truth(n[0] < 0); }, of_one<ops::sign>},
    {"round", 1, [](N n) { return std::nearbyint(n[0]); }, of_one<ops::nearest>},
    {"floor", 1, [](N n) { return std::floor(n[0]); }, of_one<ops::floor>},
    {"ceil", 1, [](N n) { return std::ceil(n[0]); }, of_one<ops::ceiling>},
    {"trunc", 1, [](N n) { return std::trunc(n[0]); }, of_one<ops::truncated>},
    {"stop_gradient", 1, [](N n) { return n[0]; }, of_one<ops::stop_gradient>},

    {"relu", 1, [](N n) { return n[0] < 0 ? 0 : n[0]; }, [](X x) { return activated("relu", x); }},
    {"sigmoid", 1, [](N n) { return logistic(n[0]); }, of_one<ops::sigmoid>},
    {"softplus", 1, [](N n) { return std::fmax(n[0], 0) + std::log1p(std::exp(-std::abs(n[0]))); },
     of_one<ops::softplus>},
    {"silu", 1, [](N n) { return n[0] * logistic(n[0]); },
     [](X x) { return activated("silu", x); }},
    {"gelu", 1, [](N n) { return n[0] * (1 + std::erf(n[0] / std::numbers::sqrt2)) / 2; },
     [](X x) { return activated("gelu", x); }},
    {"gelu_approximate", 1, [](N n) { return gelu_with_tanh(n[0]); },
     [](X x) { return activated("gelu_approximate", x); }},
};

}  // namespace

std::span<const FormulaFunction> formula_functions() { return kFunctions; }

}  // namespace wafersim

#include "graph/formula/formula.h"

#include <fmt/format.h>

namespace wafersim {
namespace {

Binding binding_of(const Formula& formula) {
  return formula.function != nullptr ? formula.function->binding : Binding::call;
}

std::string bracketed_if(bool needed, const Formula& formula) {
  return needed ? "(" + formula.text() + ")" : formula.text();
}

}  // namespace

std::vector<std::string> Formula::variables() const {
  if (is_variable()) return {variable};
  std::vector<std::string> all;
  for (const Formula& argument : arguments) {
    for (std::string& name : argument.variables()) all.push_back(std::move(name));
  }
  return all;
}

Formula Formula::substituted(const std::function<Formula(const std::string&)>& replacement) const {
  if (is_variable()) return replacement(variable);
  Formula result{.function = function, .number = number};
  for (const Formula& each : arguments) result.arguments.push_back(each.substituted(replacement));
  return result;
}

std::string Formula::text() const {
  if (is_variable()) return variable;
  if (is_number()) return fmt::format("{}", static_cast<float>(number));
  const Binding binding = function->binding;
  if (binding == Binding::call) {
    std::vector<std::string> texts;
    for (const Formula& argument : arguments) texts.push_back(argument.text());
    return fmt::format("{}({})", function->name, fmt::join(texts, ", "));
  }
  const std::string right = bracketed_if(binding_of(arguments.back()) <= binding, arguments.back());
  if (binding == Binding::sign) return "-" + right;
  return fmt::format("{} {} {}", bracketed_if(binding_of(arguments[0]) < binding, arguments[0]),
                     function->name, right);
}

double evaluate(const Formula& formula, std::span<const double> inputs) {
  if (formula.is_number()) return formula.number;
  if (formula.is_variable()) return inputs[formula.variable.front() - 'a'];
  FormulaFunction::Numbers numbers{};
  for (size_t i = 0; i < formula.arguments.size(); ++i) {
    numbers[i] = evaluate(formula.arguments[i], inputs);
  }
  return formula.function->of_numbers(numbers);
}

}  // namespace wafersim

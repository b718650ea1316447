#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/formula/functions.h"

namespace wafersim {

/// Arithmetic on single elements, such as `a * sigmoid(1.702 * a)`: a number, a variable, or a
/// function of formulas.
struct Formula {
  const FormulaFunction* function = nullptr;
  std::vector<Formula> arguments;
  std::string variable;
  double number = 0;

  bool operator==(const Formula&) const = default;

  bool is_variable() const { return !variable.empty(); }
  bool is_number() const { return function == nullptr && variable.empty(); }
  bool is(std::string_view name) const { return function != nullptr && function->name == name; }

  /// Each as often as it occurs, from left to right.
  std::vector<std::string> variables() const;
  /// A copy with another formula in place of each variable.
  Formula substituted(const std::function<Formula(const std::string&)>& replacement) const;
  /// What `read_formula` reads, with numbers rounded to float32.
  std::string text() const;
};

inline constexpr int kMostFormulaInputs = 26;
/// What a formula calls a layer's input: `a`, `b`, `c`.
inline std::string input_letter(size_t input) { return {static_cast<char>('a' + input)}; }

Formula read_formula(const Setting& text);
/// For a text that is known to be right.
Formula formula_of(std::string_view text);

/// The value, where `inputs` are `a`, `b` and so on, and there are no other variables.
double evaluate(const Formula& formula, std::span<const double> inputs);

}  // namespace wafersim

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/nearest.h"
#include "base/text.h"
#include "graph/formula/formula.h"

namespace wafersim {
namespace {

/// Which also bounds the depth of every walk through a formula.
constexpr size_t kMostCharacters = 1000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

class Parser {
 public:
  /// `where` is blamed for mistakes.
  Parser(std::string_view text, Setting where) : rest_(text), where_(std::move(where)) {}

  Formula whole() {
    Formula formula = joined_by(Binding::comparison);
    if (!ahead().empty()) refuse_here("an operator");
    return formula;
  }

 private:
  /// Terms with the operators of this binding between them, from left to right.
  Formula joined_by(Binding binding) {
    if (binding == Binding::sign) {
      const FormulaFunction* sign = take_operator(binding);
      return sign != nullptr ? Formula{sign, {joined_by(binding)}} : term();
    }
    const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
    Formula left = joined_by(tighter);
    while (const FormulaFunction* function = take_operator(binding)) {
      Formula joined{function};
      joined.arguments.push_back(std::move(left));
      joined.arguments.push_back(joined_by(tighter));
      left = std::move(joined);
    }
    return left;
  }

  Formula term() {
    if (take("(")) {
      Formula inner = joined_by(Binding::comparison);
      if (!take(")")) refuse_here("')'");
      return inner;
    }
    if (!ahead().empty() && (is_digit(rest_.front()) || rest_.front() == '.')) return number();
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, is_in_name));
    if (name.empty()) refuse_here("a number, a name or '('");
    if (name == "inf" || name == "nan") return number();
    rest_.remove_prefix(name.size());
    return take("(") ? call(name) : Formula{.variable = name};
  }

  Formula number() {
    Formula formula;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), formula.number);
    if (error != std::errc()) refuse_here("a number");
    rest_.remove_prefix(end - rest_.data());
    return formula;
  }

  Formula call(const std::string& name) {
    Formula formula{&function_named(name)};
    do {
      formula.arguments.push_back(joined_by(Binding::comparison));
    } while (take(","));
    if (!take(")")) refuse_here("')'");
    if (formula.arguments.size() != formula.function->argument_count) {
      where_.refuse(fmt::format("{} has {} arguments here", name, formula.arguments.size()),
                    fmt::format("give it {}", formula.function->argument_count));
    }
    return formula;
  }

  const FormulaFunction& function_named(const std::string& name) const {
    std::vector<std::string> known;
    for (const FormulaFunction& function : formula_functions()) {
      if (function.name == name) return function;
      if (function.binding == Binding::call) known.emplace_back(function.name);
    }
    where_.refuse(fmt::format("no function is named '{}'", name), suggest(name, known));
  }

  const FormulaFunction* take_operator(Binding binding) {
    for (const FormulaFunction& function : formula_functions()) {
      if (function.binding == binding && take(function.name)) return &function;
    }
    return nullptr;
  }

  bool take(std::string_view token) {
    if (!ahead().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view ahead() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    return rest_;
  }

  [[noreturn]] void refuse_here(std::string_view expected) const {
    where_.refuse(fmt::format("{} must come {}", expected,
                              rest_.empty() ? "at the end" : "before " + in_quotes(rest_)),
                  "write a formula such as \"a * sigmoid(b) + pow(a, 2)\"");
  }

  std::string_view rest_;
  Setting where_;
};

}  // namespace

Formula read_formula(const Setting& text) {
  const std::string characters = text.text();
  if (characters.size() > kMostCharacters) {
    text.refuse(fmt::format("the formula has more than {} characters", kMostCharacters),
                "split it over several layers");
  }
  return Parser(characters, text).whole();
}

Formula formula_of(std::string_view text) { return Parser(text, {}).whole(); }

}  // namespace wafersim

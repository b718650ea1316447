#include "graph/import/operators/recognition.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace wafersim::operators {
namespace {

/// Holds the layers behind a variable against a pattern, whose `a`, `b` and `c` stand for anything.
class Matcher {
 public:
  explicit Matcher(const Drafts& drafts) : drafts_(drafts) {}

  /// The first of the patterns that fits decides what the letters are.
  bool matches(const Formula& formula, std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
      const size_t before = parts_.size();
      bound_.clear();
      if (fits(formula, formula_of(pattern))) return true;
      parts_.resize(before);
      return false;
    });
  }

  Formula operator[](const std::string& letter) const { return bound_.at(letter); }
  /// The drafts through which the matches so far have looked.
  const std::vector<const Draft*>& parts() const { return parts_; }

  /// Null unless the variable is a mean.
  const Draft* mean(const Formula& variable) const {
    const std::optional<int> layer = layer_of(variable);
    if (!layer || drafts_[*layer].type != "reduce") return nullptr;
    return *drafts_[*layer].find("function") == Argument(std::string("mean")) ? &drafts_[*layer]
                                                                              : nullptr;
  }

 private:
  bool fits(const Formula& formula, const Formula& pattern) {
    if (pattern.is_variable())
      return bound_.emplace(pattern.variable, formula).first->second == formula;
    if (pattern.variables().empty()) {
      return formula.is_number() && formula.number == evaluate(pattern, {});
    }
    if (const std::optional<int> layer = layer_of(formula)) {
      const std::optional<Formula>& behind = drafts_[*layer].formula;
      parts_.push_back(&drafts_[*layer]);
      return behind && !behind->is_variable() && fits(*behind, pattern);
    }
    return formula.function == pattern.function &&
           std::ranges::equal(formula.arguments, pattern.arguments,
                              [&](const Formula& a, const Formula& b) { return fits(a, b); });
  }

  const Drafts& drafts_;
  std::map<std::string, Formula> bound_;
  std::vector<const Draft*> parts_;
};

/// Two smooth functions that agree at many places agree everywhere, which others need not.
bool is_smooth(const Formula& formula) {
  constexpr std::string_view kSmooth[] = {"+",   "-",   "*",    "/",      "pow",
                                          "exp", "erf", "tanh", "sigmoid"};
  return formula.function == nullptr || (std::ranges::count(kSmooth, formula.function->name) > 0 &&
                                         std::ranges::all_of(formula.arguments, is_smooth));
}

/// Within what the rounding of their numbers to float32 explains.
bool agree(const Formula& a, const Formula& b) {
  constexpr double kTolerance = 2e-7;
  for (int step = -40; step <= 40; ++step) {
    const double x[] = {step * std::abs(step) / 50.0};
    if (!(std::abs(evaluate(a, x) - evaluate(b, x)) <= kTolerance * std::abs(x[0]))) return false;
  }
  return true;
}

}  // namespace

void recognize_normalization(Drafts& drafts, int layer) {
  Matcher match(drafts);
  if (!match.matches(variable_of(layer), {"a / sqrt(b + c)", "a * (1 / sqrt(b + c))",
                                          "1 / sqrt(b + c) * a", "a * pow(b + c, -0.5)"})) {
    return;
  }
  const Formula deviations = match["a"];
  const Formula epsilon = match["c"];
  const Draft* variance = match.mean(match["b"]);
  if (variance == nullptr || !epsilon.is_number() || !(epsilon.number >= 0) ||
      !layer_of(deviations) ||
      !match.matches(variable_of(variance->inputs[0]), {"pow(a, 2)", "a * a"}) ||
      match["a"] != deviations || drafts[*layer_of(deviations)].shape != drafts[layer].shape) {
    return;
  }

  const Argument axis = *variance->find("axis");
  std::vector<const Draft*> parts = match.parts();
  const Draft* mean = match.matches(deviations, {"a - b"}) ? match.mean(match["b"]) : nullptr;
  const bool centred =
      mean != nullptr && *mean->find("axis") == axis && variable_of(mean->inputs[0]) == match["a"];
  if (centred) (parts = match.parts()).push_back(mean);
  parts.push_back(variance);
  if (std::ranges::count(parts, !drafts[layer].wide, &Draft::wide) > 0) return;
  for (const Draft* part : parts) {
    if (part != &drafts[layer]) drafts[layer].take_over(*part);
  }
  drafts[layer].inputs = {centred ? mean->inputs[0] : *layer_of(deviations)};
  make_normalization(drafts[layer], axis, epsilon.number, centred);
}

Formula with_activation_recognized(const Formula& formula) {
  const std::vector<std::string> variables = formula.variables();
  if (variables.size() < 2 || std::ranges::count(variables, variables[0]) < std::ssize(variables) ||
      !is_smooth(formula)) {
    return formula;
  }
  const auto of = [](const Formula& function, const std::string& variable) {
    return function.substituted([&](const std::string&) { return Formula{.variable = variable}; });
  };
  for (const char* text : {"gelu(a)", "gelu_approximate(a)", "silu(a)"}) {
    if (agree(of(formula, "a"), formula_of(text))) return of(formula_of(text), variables[0]);
  }
  return formula;
}

}  // namespace wafersim::operators

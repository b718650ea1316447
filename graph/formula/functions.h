#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/ops/ops.h"

namespace wafersim {

/// How a function is written, from the loosest operator to the tightest.
enum class Binding : uint8_t { comparison, sum, product, sign, call };

/// A function or an operator of formulas. Truth is 1 and falsehood 0.
struct FormulaFunction {
  using Numbers = std::array<double, 3>;
  using Operands = std::vector<ops::Operand>;

  std::string_view name;
  size_t argument_count;
  double (*of_numbers)(const Numbers&);
  ops::Operand (*of_operands)(const Operands&);  ///< At least one of them is a value.
  Binding binding = Binding::call;
};

/// An operator comes before any shorter one with which it starts.
std::span<const FormulaFunction> formula_functions();

}  // namespace wafersim

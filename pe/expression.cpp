#include "pe/expression.h"

namespace wafersim {

std::string_view name_of(Function function) {
  switch (function) {
    case Function::input: return "input";
    case Function::constant: return "constant";
    case Function::index: return "index";
    case Function::random: return "random";
    case Function::cast: return "cast";
    case Function::negate: return "negate";
    case Function::abs: return "abs";
    case Function::sqrt: return "sqrt";
    case Function::exp: return "exp";
    case Function::expm1: return "expm1";
    case Function::log: return "log";
    case Function::log1p: return "log1p";
    case Function::tanh: return "tanh";
    case Function::erf: return "erf";
    case Function::not_finite: return "not_finite";
    case Function::add: return "add";
    case Function::subtract: return "subtract";
    case Function::multiply: return "multiply";
    case Function::divide: return "divide";
    case Function::maximum: return "maximum";
    case Function::minimum: return "minimum";
    case Function::less: return "less";
    case Function::equal: return "equal";
    case Function::select: return "select";
  }
  return {};
}

}  // namespace wafersim

#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pe/format.h"

namespace wafersim {

/// What a datapath does to single elements. Truth is 1 and falsehood 0.
enum class Function : uint8_t {
  // No arguments.
  input,     ///< The input numbered `parameter`.
  constant,  ///< `constant`.
  index,     ///< The element's place along the axis `parameter`.
  random,    ///< Uniform in [0, 1), keyed by seed, step, `parameter` and the element's place.
  // One argument.
  cast,
  negate,
  abs,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  erf,
  not_finite,
  // Two.
  add,
  subtract,
  multiply,
  divide,
  maximum,  ///< NaN if either argument is; likewise minimum.
  minimum,
  less,
  equal,
  // Three.
  select,  ///< The second argument where the first is not 0, else the third.
};

constexpr int argument_count(Function function) {
  if (function < Function::cast) return 0;
  if (function < Function::add) return 1;
  return function < Function::select ? 2 : 3;
}

std::string_view name_of(Function function);

/// One function, computed in float32 and rounded to `format`.
struct Step {
  Function function = Function::input;
  Format format;
  std::array<int, 3> arguments{};  ///< Earlier steps.
  int parameter = 0;
  float constant = 0;
  int dither = 0;  ///< As a Tensor's.
};

/// A fused element-wise computation.
struct Expression {
  std::vector<Step> steps;
  std::vector<int> results;  ///< The step that gives each output.
};

/// How a reduction joins two values: as Function::add or as Function::maximum.
enum class Combine : uint8_t { sum, maximum };

}  // namespace wafersim

#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "graph/import/operators/context.h"

namespace wafersim::operators {

/// The first outputs of a node. The graph is refused if it needs any later one.
struct Outputs {
  Outputs(Array only) : arrays{std::move(only)} {}
  Outputs(std::vector<Array> all) : arrays(std::move(all)) {}

  std::vector<Array> arrays;
};

struct Operator {
  std::string_view name;
  std::function<Outputs(Context&)> translate;
  /// Those that it knows, between spaces. A node with any other is refused.
  std::string_view attributes;
  /// From this input on they are settings, such as shapes, and no weights.
  size_t first_setting = Context::kNoInput;
};

using Operators = std::vector<Operator>;

// Each family is a file in families/.
Operators attention_operators(), constant_operators(), elementwise_operators(),
    gathering_operators(), loss_operators(), normalization_operators(), product_operators(),
    random_operators(), reduction_operators(), resizing_operators(), shape_operators(),
    slicing_operators(), window_operators();

/// Null if there is none of this name.
const Operator* find_operator(std::string_view name);

}  // namespace wafersim::operators

#pragma once

#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/optimizers/optimizer.h"

namespace wafersim {

/// Whose formula says where epsilon goes.
enum class Convention : uint8_t { keras, pytorch };

struct OptimizerType {
  std::string_view name;
  /// Reads the arguments that belong to this type alone.
  UpdateRule (*read)(Section& arguments, Convention convention);
  double learning_rate = 0.001;  ///< The default, as is the next.
  double weight_decay = 0;
};

/// The build joins these: each file `types/NAME.cpp` defines `NAME_optimizers()`.
const std::vector<OptimizerType>& all_optimizers();

}  // namespace wafersim

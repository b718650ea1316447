#pragma once

#include "base/setting.h"
#include "graph/optimizers/optimizer.h"

namespace wafersim {

/// Whose formula says where epsilon goes.
enum class Convention : uint8_t { keras, pytorch };

/// Reads the arguments that belong to one type of optimizer.
using UpdateRuleReader = UpdateRule(Section& arguments, Convention convention);

UpdateRuleReader read_adadelta, read_adagrad, read_adam, read_adamax, read_nadam, read_rmsprop,
    read_sgd;

}  // namespace wafersim

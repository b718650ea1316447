#pragma once

#include "base/setting.h"
#include "graph/import/config_keys.h"

namespace wafersim {

/// A workload's `optimizer`, but for its rate. `arguments` may hold other keys too.
Tree read_zoo_optimizer(const Setting& type, ConfigKeys& arguments, bool tensorflow);

/// A workload's `learning_rate`, from a number, a scheduler, or a list of schedulers that follow
/// each other. A scheduler is `{scheduler: Linear, ...}` or `{LinearLR: {...}}`. Unless `restart`
/// is set, each counts its steps from the start of the run.
Tree read_zoo_rate(const Setting& rate, bool restart, ConfigReport& report);

}  // namespace wafersim

#pragma once

#include "base/setting.h"
#include "graph/import/config_keys.h"

// What a Model Zoo file says beside its model and optimizer. The layouts keep these keys in other
// maps, but spell them alike. Each function adds to a workload.

namespace wafersim {

void read_zoo_data(ConfigKeys& input, Tree& workload);

/// The loss scale and the clipping.
void read_zoo_gradients(ConfigKeys& keys, bool tensorflow, Tree& workload);

void read_zoo_sparsity(const Setting& sparsity, ConfigReport& report, Tree& workload);

/// Takes those of the run's keys that this map has.
void read_zoo_run(ConfigKeys& keys, Tree& workload);

}  // namespace wafersim

#pragma once

#include <vector>

#include "session/diagnosis/diagnosis.h"
#include "session/workload/workload.h"

namespace wafersim {

/// Changes that together might cure a fault.
struct Remedy {
  /// What the user gives up for it, in speed, memory or faithfulness. Only the order counts, and
  /// that the costs of several changes add up.
  int cost = 0;
  std::vector<KeyValue> changes;
  bool changes_model = false;  ///< It alters the answer in exact arithmetic too.
};

/// What is worth trying against a fault of this workload. Not all need be valid for it.
std::vector<Remedy> remedies_for(const Fault& fault, const Workload& workload, bool loss_exploded);

}  // namespace wafersim

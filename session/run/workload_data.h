#pragma once

#include <optional>

#include "session/data/sources.h"
#include "session/workload/workload.h"

namespace wafersim {

/// The rows that a workload's mode needs.
struct WorkloadData {
  Dataset data;
  std::optional<Dataset> eval_data;
  TableNames names;  ///< Shared by both.

  /// `names` are those that the weights were trained with, if that is known.
  static WorkloadData load(const Workload& workload, TableNames names = {});
};

}  // namespace wafersim

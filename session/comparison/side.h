#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "session/comparison/loss_log.h"
#include "session/comparison/points_table.h"
#include "session/comparison/stored_result.h"
#include "session/comparison/tensor_sets.h"

namespace wafersim {

/// What BASE or NEW has to compare. A run's folder may have the first three parts.
struct ComparedSide {
  std::filesystem::path path;
  std::optional<StoredResult> result;
  std::optional<LossLog> log;
  TensorSet tensors;
  std::optional<PointsTable> study;
};

/// Opens a folder or a file, whose first bytes tell its kind. `loss_names` is for choose_loss.
ComparedSide open_side(const std::filesystem::path& path, std::span<const std::string> loss_names);

}  // namespace wafersim

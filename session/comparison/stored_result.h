#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "session/comparison/difference.h"
#include "session/result/result.h"

namespace wafersim {

/// Enough for the diagnosis of a model with the most layers.
inline constexpr int64_t kMostResultBytes = 256 << 20;

/// A result as a flat list of values, which is also what a row of a table holds.
struct StoredResult {
  Status status = Status::ok;
  /// By dotted key. An item of a list goes by its name if it has one: `layers.hidden1.pes_used`.
  std::vector<std::pair<std::string, Json>> values;

  /// The name, without its folder, of the file that the run stored as `files.<kind>`.
  std::optional<std::filesystem::path> stored_file(const std::string& kind) const;
};

/// Reads a result.json, or what `--json` printed.
StoredResult read_stored_result(const std::filesystem::path& file);

}  // namespace wafersim

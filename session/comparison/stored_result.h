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

inline constexpr int64_t kMostResultBytes = 16 << 20;
inline constexpr size_t kMostResultKeys = 500'000;
inline constexpr size_t kLongestResultKey = 500;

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

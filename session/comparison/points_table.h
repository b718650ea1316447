#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "session/result/json.h"
#include "session/result/result.h"

namespace wafersim {

inline constexpr char kPointsFile[] = "points.csv";
inline constexpr int kStudyFormatVersion = 1;
inline constexpr int64_t kMostPoints = 100'000;

/// A study's points.csv. Its columns are the varied keys, `status`, `pareto`, `reason`, the keys of
/// the results, and `format_version`.
struct PointsTable {
  /// A value is a number, a boolean or text; it is null where the point has none.
  struct Row {
    std::vector<Json> settings;  ///< One for each of `varied`.
    Status status = Status::ok;
    bool pareto = false;
    std::string reason;         ///< Why the status is not `ok`.
    std::vector<Json> figures;  ///< One for each of `figure_keys`.
  };

  std::vector<std::string> varied;
  std::vector<std::string> figure_keys;
  std::vector<Row> rows;

  int64_t count(Status status) const { return std::ranges::count(rows, status, &Row::status); }
  /// A row's value of a varied key or of a result's key.
  Json value(const Row& row, std::string_view key) const;
  /// Such as `arch.pe.lanes=8 data.batch_size=64`.
  std::string label(const Row& row) const;
};

/// Text as it stands, nothing for null, and anything else as JSON.
std::string plain_text(const Json& value);

/// Text that a spreadsheet would take for a formula gets an apostrophe before it.
std::string to_csv(const PointsTable& table);

/// Whether a file starts as a study's table does.
bool is_points_table(const std::filesystem::path& file);
PointsTable read_points_table(const std::filesystem::path& file);

}  // namespace wafersim

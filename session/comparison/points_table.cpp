#include "session/comparison/points_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "base/csv.h"
#include "base/error.h"
#include "base/format_version.h"
#include "base/text.h"
#include "base/units.h"

namespace wafersim {
namespace {

constexpr std::string_view kVerdictColumns[] = {"status", "pareto", "reason"};
constexpr std::string_view kVersionColumn = "format_version";
constexpr size_t kMostPointColumns = 1000;
constexpr size_t kLongestHeading = 1 << 14;
constexpr char kTextMark = '\'';
/// The mark is among them, so that taking one off always gives the text back.
constexpr std::string_view kMarkedStarts = "=+-@' \t\r\n";

std::string cell_from(const Json& value) {
  std::string text = plain_text(value);
  if (value.is_number() || text.empty()) return text;
  if (kMarkedStarts.find(text.front()) != std::string_view::npos) text.insert(0, 1, kTextMark);
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string unmarked(std::string_view cell) {
  return std::string(cell.substr(cell.starts_with(kTextMark) ? 1 : 0));
}

Json value_in(const CsvTable& csv, size_t row, size_t column) {
  const std::string_view cell = csv.cell(row, column);
  if (cell.empty()) return {};
  // Spreadsheets and pandas change the case.
  if (const std::string word = lower_case(cell); word == "true" || word == "false") {
    return word == "true";
  }
  const std::optional<double> number = csv.find_number(row, column);
  if (!number) return unmarked(cell);
  const Json exact = Json::parse(cell, nullptr, false);
  return exact.is_number() ? exact : Json(*number);
}

template <typename Values>
void append_cells(std::string& text, const Values& values) {
  for (const auto& value : values) text += cell_from(value) + ',';
}

[[noreturn]] void refuse_table(const Origin& origin, std::string_view cause) {
  throw InputError(origin, cause, "run `wafersim sweep` again, which writes it anew");
}

/// Where each part of a row is. The varied keys are those before the status.
struct PointColumns {
  explicit PointColumns(const CsvTable& csv)
      : reason(csv.find_column("reason")), version(csv.find_column(kVersionColumn)) {
    const auto status_column = csv.find_column("status");
    const auto pareto_column = csv.find_column("pareto");
    if (!status_column || !pareto_column) {
      refuse_table(csv.header_origin(), "these are not the columns of a study");
    }
    if (csv.columns().size() > kMostPointColumns) {
      refuse_table(csv.header_origin(),
                   fmt::format("has more than {} columns", format_exact(kMostPointColumns)));
    }
    status = *status_column;
    pareto = *pareto_column;
    for (size_t i = 0; i < csv.columns().size(); ++i) {
      if (i == status || i == pareto || i == reason || i == version) continue;
      (i < status ? varied : figures).push_back(i);
    }
  }

  size_t status = 0;
  size_t pareto = 0;
  std::optional<size_t> reason;
  std::optional<size_t> version;
  std::vector<size_t> varied;
  std::vector<size_t> figures;
};

PointsTable::Row read_point_row(const CsvTable& csv, size_t row, const PointColumns& columns) {
  if (columns.version) {
    const Json version = value_in(csv, row, *columns.version);
    if (!version.is_number_integer())
      refuse_table(csv.origin(row), "the row has no format version");
    require_known_version(csv.origin(row).source, version, kStudyFormatVersion);
  }
  const std::string_view name = csv.cell(row, columns.status);
  const auto* const status = std::ranges::find(kStatusNames, name);
  if (status == kStatusNames.end())
    refuse_table(csv.origin(row), "unknown status " + in_quotes(name));
  const auto values_in = [&](const std::vector<size_t>& places) {
    std::vector<Json> values;
    values.reserve(places.size());
    for (const size_t column : places) values.push_back(value_in(csv, row, column));
    return values;
  };
  return {values_in(columns.varied), Status(status - kStatusNames.begin()),
          value_in(csv, row, columns.pareto) == true,
          columns.reason ? unmarked(csv.cell(row, *columns.reason)) : "",
          values_in(columns.figures)};
}

}  // namespace

Json PointsTable::value(const Row& row, std::string_view key) const {
  if (const auto found = std::ranges::find(varied, key); found != varied.end()) {
    return row.settings[found - varied.begin()];
  }
  const auto found = std::ranges::find(figure_keys, key);
  return found == figure_keys.end() ? Json() : row.figures[found - figure_keys.begin()];
}

std::string PointsTable::label(const Row& row) const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < varied.size(); ++i) {
    if (!row.settings[i].is_null()) parts.push_back(varied[i] + '=' + plain_text(row.settings[i]));
  }
  return parts.empty() ? "the workload as it is" : fmt::format("{}", fmt::join(parts, " "));
}

std::string plain_text(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return value;
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string to_csv(const PointsTable& table) {
  std::string text;
  append_cells(text, table.varied);
  append_cells(text, kVerdictColumns);
  append_cells(text, table.figure_keys);
  text += fmt::format("{}\n", kVersionColumn);
  for (const PointsTable::Row& row : table.rows) {
    append_cells(text, row.settings);
    append_cells(text, std::vector<Json>{kStatusNames[size_t(row.status)], row.pareto, row.reason});
    append_cells(text, row.figures);
    text += fmt::format("{}\n", kStudyFormatVersion);
  }
  return text;
}

bool is_points_table(const std::filesystem::path& file) {
  if (!is_regular_file(file)) return false;
  std::string start(kLongestHeading, '\0');
  start.resize(std::ifstream(file).read(start.data(), std::ssize(start)).gcount());
  start = lower_case(start);
  return start.find("pareto") != std::string::npos && start.find("status") != std::string::npos;
}

PointsTable read_points_table(const std::filesystem::path& file) {
  const CsvTable csv = CsvTable::load(file);
  const PointColumns columns(csv);
  if (csv.rows() == 0) refuse_table({file}, "has no points");
  if (csv.rows() > kMostPoints) {
    refuse_table({file}, fmt::format("has more than {} points", format_exact(kMostPoints)));
  }
  PointsTable table;
  for (const size_t i : columns.varied) table.varied.push_back(unmarked(csv.columns()[i]));
  for (const size_t i : columns.figures) table.figure_keys.push_back(csv.columns()[i]);
  for (size_t i = 0; i < csv.rows(); ++i) table.rows.push_back(read_point_row(csv, i, columns));
  return table;
}

}  // namespace wafersim

#include "session/comparison/points_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/csv.h"
#include "base/csv/records.h"
#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"

namespace wafersim {
namespace {

constexpr std::string_view kVerdictColumns[] = {"status", "pareto", "reason"};
constexpr std::string_view kVersionColumn = "format_version";
constexpr size_t kMostPointColumns = 1000;
constexpr size_t kLongestHeading = 1 << 16;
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

std::string unmarked(const std::string& cell) { return cell.substr(cell.starts_with(kTextMark)); }

Json value_in(const std::string& cell) {
  if (cell.empty()) return {};
  // Spreadsheets and pandas change the case.
  if (const std::string word = lower_case(cell); word == "true" || word == "false") {
    return word == "true";
  }
  Json number = parse_decimal(cell) ? Json::parse(cell, nullptr, false) : Json();
  return number.is_number() ? number : Json(unmarked(cell));
}

template <typename Values>
void append_cells(std::string& text, const Values& values) {
  for (const auto& value : values) text += cell_from(value) + ',';
}

/// Where the columns of the verdict begin; the end if there are none.
auto find_verdict(const std::vector<std::string>& heading) {
  return std::ranges::search(heading, kVerdictColumns).begin();
}

[[noreturn]] void refuse_table(const Origin& origin, std::string_view cause) {
  throw InputError(origin, cause, "run `wafersim sweep` again, which writes it anew");
}

PointsTable::Row read_point_row(const CsvRecord& record, const PointsTable& table,
                                const Origin& origin) {
  const size_t width =
      table.varied.size() + std::size(kVerdictColumns) + table.figure_keys.size() + 1;
  if (!record.well_quoted || record.cells.size() != width || record.cells.back().empty()) {
    refuse_table(origin, "the row is cut off or damaged");
  }
  if (value_in(record.cells.back()) != kStudyFormatVersion) {
    throw InputError(origin,
                     fmt::format("does not have format version {}, which this wafersim reads",
                                 kStudyFormatVersion),
                     "use the wafersim that wrote it");
  }
  PointsTable::Row row;
  auto cell = record.cells.begin();
  while (row.settings.size() < table.varied.size()) row.settings.push_back(value_in(*cell++));
  const auto* const status = std::ranges::find(kStatusNames, *cell);
  if (status == kStatusNames.end()) refuse_table(origin, "unknown status " + in_quotes(*cell));
  row.status = Status(status - kStatusNames.begin());
  row.pareto = value_in(*++cell) == true;
  row.reason = unmarked(*++cell);
  row.figures.reserve(table.figure_keys.size());
  while (row.figures.size() < table.figure_keys.size()) row.figures.push_back(value_in(*++cell));
  return row;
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
  CsvRecord heading;
  return CsvRecords(start, ',').next(heading) && find_verdict(heading.cells) != heading.cells.end();
}

PointsTable read_points_table(const std::filesystem::path& file) {
  const std::string bytes = read_text_file(file, kMostCsvBytes);
  CsvRecords records(as_text(bytes, file), ',');
  CsvRecord record;
  records.next(record);
  const std::vector<std::string>& heading = record.cells;
  const auto verdict = find_verdict(heading);
  if (verdict == heading.end() || heading.back() != kVersionColumn ||
      heading.size() > kMostPointColumns) {
    refuse_table({file, 1}, "these are not the columns of a study");
  }
  PointsTable table;
  std::transform(heading.begin(), verdict, std::back_inserter(table.varied), unmarked);
  table.figure_keys.assign(verdict + std::size(kVerdictColumns), heading.end() - 1);
  while (records.next(record)) {
    if (std::ssize(table.rows) == kMostPoints) {
      refuse_table({file}, fmt::format("has more than {} points", format_exact(kMostPoints)));
    }
    table.rows.push_back(read_point_row(record, table, {file, record.line}));
  }
  if (table.rows.empty()) refuse_table({file}, "has no points");
  return table;
}

}  // namespace wafersim

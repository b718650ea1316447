#include "session/validation/measurements.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/csv.h"
#include "base/text.h"

namespace wafersim {
namespace {

constexpr std::string_view kMeasured = "measured.";

/// The columns' names as keys are written, whatever a spreadsheet's author made of them.
std::vector<std::string> keys_of(const CsvTable& table) {
  std::vector<std::string> keys;
  for (const std::string& column : table.columns()) {
    std::string key = lower_case(column);
    std::ranges::replace(key, ' ', '_');
    if (!key.empty() && std::ranges::count(keys, key) > 0) {
      throw InputError(table.header_origin(), "two columns are named " + in_quotes(key),
                       "remove one of them");
    }
    keys.push_back(std::move(key));
  }
  return keys;
}

/// A cell as YAML, which knows neither decimal commas nor grouped digits.
std::string yaml_of(const CsvTable& table, size_t row, size_t column) {
  const std::string_view text = table.cell(row, column);
  // YAML would take it for a comment, and the row would quietly run with the default.
  if (text.starts_with('#')) {
    throw InputError(table.origin(row),
                     fmt::format("{} is {}, which looks like a spreadsheet's error",
                                 table.columns()[column], in_quotes(text)),
                     "write a value there, or leave the cell empty");
  }
  const std::optional<double> number = table.find_number(row, column);
  return number && number != parse_decimal(text) ? fmt::format("{}", *number) : std::string(text);
}

Measurement read_measurement(const CsvTable& table, size_t row, size_t column, std::string key) {
  const double value = table.number(row, column);
  if (value == 0) {
    throw InputError(table.origin(row),
                     fmt::format("{}{} is 0, to which no error can be relative", kMeasured, key),
                     "leave the cell empty");
  }
  return {std::move(key), value, table.header_origin()};
}

MeasuredRun read_row(const CsvTable& table, const std::vector<std::string>& keys, size_t row) {
  MeasuredRun run{.origin = table.origin(row)};
  for (size_t column = 0; column < keys.size(); ++column) {
    const std::string& key = keys[column];
    const std::string_view cell = table.cell(row, column);
    if (cell.empty() || key == "source" || key == "note") continue;
    if (key == "group") {
      run.group = cell;
    } else if (key == "workload") {
      run.workload = cell;
    } else if (key.starts_with(kMeasured)) {
      run.measurements.push_back(
          read_measurement(table, row, column, key.substr(kMeasured.size())));
    } else {
      run.settings.emplace_back(key, yaml_of(table, row, column));
    }
  }
  return run;
}

}  // namespace

WorkloadDocument MeasuredRun::document() const {
  const std::filesystem::path table = origin.source;
  WorkloadDocument document = workload.empty()
                                  ? WorkloadDocument{.default_name = table.stem()}
                                  : WorkloadDocument::open(workload, table.parent_path(), origin);
  // Blank lines put each value on its row's line, which any complaint about it then names.
  const std::string lines_above(origin.line - 1, '\n');
  for (const auto& [key, yaml] : settings) {
    document.set(key, Setting::parse(lines_above + yaml, origin.source, table.parent_path()));
  }
  for (const auto& [key, value] : overrides) document.set(key, value);
  return document;
}

std::vector<MeasuredRun> read_measurements(const std::filesystem::path& file) {
  const CsvTable table = CsvTable::load(file);
  const std::vector<std::string> keys = keys_of(table);
  std::vector<MeasuredRun> runs;
  for (size_t row = 0; row < table.rows(); ++row) {
    MeasuredRun run = read_row(table, keys, row);
    if (run.measurements.empty()) continue;
    if (row + 1 == table.rows() && lower_case(run.group) == "total") {
      throw InputError(run.origin, "the last row looks like a sum of the others, and not a run",
                       "remove it, or give its group another name");
    }
    runs.push_back(std::move(run));
  }
  if (runs.empty()) {
    throw InputError(table.header_origin(), "the table holds no measurement",
                     "put what the hardware gave under a heading such as "
                     "measured.performance.cycles");
  }
  return runs;
}

}  // namespace wafersim

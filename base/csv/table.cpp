#include <fmt/core.h>

#include <algorithm>

#include "base/csv.h"
#include "base/csv/layout.h"
#include "base/csv/numbers.h"
#include "base/csv/records.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"

namespace wafersim {
namespace {

bool is_number(std::string_view cell) {
  return read_cell_number(cell, '.') || read_cell_number(cell, ',');
}

/// Names are words, but for pandas' own, which count from 0, and a few such as years among words.
bool is_header(const CsvRecord& first) {
  int64_t numbers = 0;
  bool counts_up = true;
  for (const std::string& cell : first.cells) {
    if (!is_number(cell)) continue;
    counts_up = counts_up && cell == std::to_string(numbers);
    ++numbers;
  }
  return (counts_up && numbers >= 3) || 2 * numbers < static_cast<int64_t>(first.filled_cells());
}

std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::ranges::replace(loose, ' ', '_');
  return loose;
}

/// Gives each record of the table to `take`, once it is known to be sound.
template <typename Take>
void for_each_row(std::string_view text, const CsvLayout& layout, const std::string& source,
                  Take take) {
  CsvRecords records(text, layout.separator);
  for (CsvRecord record; records.next(record);) {
    if (record.line < layout.first_line) continue;
    if (!record.well_quoted) {
      throw InputError({source, record.line}, "a quoted cell does not end at its closing quote",
                       "put the whole cell in quotes, and double each quote inside it");
    }
    if (record.cells.size() > kMostCsvColumns) {
      throw InputError(
          {source, record.line},
          fmt::format("this row has more than {} cells", format_exact(kMostCsvColumns)),
          "store such wide rows in HDF5");
    }
    take(record);
  }
}

}  // namespace

CsvTable CsvTable::load(const std::filesystem::path& file) {
  return parse(read_text_file(file, kMostCsvBytes), file);
}

CsvTable CsvTable::parse(std::string_view text, std::string source) {
  ensure(std::ssize(text) <= kMostCsvBytes, "CSV text is beyond the limit");
  text = as_text(text, source);
  const CsvLayout layout = find_csv_layout(text);

  CsvTable table;
  table.source_ = std::move(source);
  CsvRecord first;
  std::vector<bool> used;
  size_t least_width = 0;  // Of the first row, without the empty cells at its end.
  for_each_row(text, layout, table.source_, [&](const CsvRecord& row) {
    if (used.empty()) {
      first = row;
      used.resize(row.cells.size());
      least_width = used.size();
      while (least_width > 0 && row.cells[least_width - 1].empty()) --least_width;
    }
    // No row takes longer than its own cells do, however many empty ones the first has.
    if (row.cells.size() < least_width || row.cells.size() > used.size()) {
      table.check_width(row, first);
    }
    for (size_t i = 0; i < std::min(used.size(), row.cells.size()); ++i) {
      if (!row.cells[i].empty()) used[i] = true;
    }
  });
  if (used.empty()) throw InputError({table.source_}, "is empty", "give a header and rows of data");

  table.has_header_ = is_header(first);
  table.header_line_ = first.line;
  std::vector<size_t> kept;
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    kept.push_back(i);
    table.columns_.push_back(table.has_header_ ? first.cells[i]
                                               : std::to_string(table.columns_.size()));
    table.columns_by_loose_name_.emplace(loosely(table.columns_.back()), table.columns_.size() - 1);
  }
  for_each_row(text, layout, table.source_, [&](const CsvRecord& row) {
    if (table.has_header_ && row.line == first.line) return;
    table.lines_.push_back(row.line);
    for (const size_t i : kept) {
      if (i >= row.cells.size()) break;
      table.cells_ += row.cells[i];
      table.bounds_.push_back(static_cast<uint32_t>(table.cells_.size()));
    }
    table.row_bounds_.push_back(static_cast<uint32_t>(table.bounds_.size() - 1));
  });
  table.find_decimal_mark(layout.separator);
  return table;
}

void CsvTable::check_width(const CsvRecord& row, const CsvRecord& first) const {
  // Only empty cells at the end may differ: some programs end a row with a separator.
  const size_t shared = std::min(row.cells.size(), first.cells.size());
  const auto& longer = row.cells.size() > shared ? row.cells : first.cells;
  if (std::all_of(longer.begin() + static_cast<ptrdiff_t>(shared), longer.end(),
                  [](const std::string& cell) { return cell.empty(); })) {
    return;
  }
  throw InputError({source_, row.line},
                   fmt::format("this row has {} cells, but line {} has {}", row.cells.size(),
                               first.line, first.cells.size()),
                   "give every row one cell for each column, and quote any that holds a separator");
}

void CsvTable::find_decimal_mark(char separator) {
  // Only semicolons between cells, or commas inside them, hint at a decimal comma.
  if (separator != ';' && cells_.find(',') == std::string::npos) {
    decimal_mark_ = '.';
    return;
  }
  bool point = false;
  bool comma = false;
  for (size_t place = 0; place < row_bounds_.back(); ++place) {
    const bool with_point = read_cell_number(stored_cell(place), '.').has_value();
    const bool with_comma = read_cell_number(stored_cell(place), ',').has_value();
    point = point || (with_point && !with_comma);
    comma = comma || (with_comma && !with_point);
  }
  if (point != comma) decimal_mark_ = point ? '.' : ',';
}

std::optional<size_t> CsvTable::find_column(std::string_view name) const {
  const auto [first, last] = columns_by_loose_name_.equal_range(loosely(name));
  const bool exact =
      std::any_of(first, last, [&](const auto& alike) { return columns_[alike.second] == name; });
  std::optional<size_t> found;
  for (auto alike = first; alike != last; ++alike) {
    const size_t i = alike->second;
    if (exact && columns_[i] != name) continue;
    if (found) {
      throw InputError(header_origin(), "two columns are named " + in_quotes(name),
                       "rename one of them");
    }
    found = i;
  }
  return found;
}

std::string_view CsvTable::stored_cell(size_t place) const {
  return std::string_view(cells_).substr(bounds_[place], bounds_[place + 1] - bounds_[place]);
}

std::string_view CsvTable::cell(size_t row, size_t column) const {
  const size_t place = row_bounds_[row] + column;
  return place < row_bounds_[row + 1] ? stored_cell(place) : std::string_view();
}

std::optional<double> CsvTable::find_number(size_t row, size_t column) const {
  const std::string_view text = cell(row, column);
  if (decimal_mark_) return read_cell_number(text, *decimal_mark_);
  const auto with_point = read_cell_number(text, '.');
  const auto with_comma = read_cell_number(text, ',');
  if (with_point && with_comma && *with_point != *with_comma) {
    throw InputError(origin(row),
                     fmt::format("column {}: {} may mean {} or {}", in_quotes(columns_[column]),
                                 in_quotes(text), *with_point, *with_comma),
                     "save the table with commas between cells, decimal points and no grouping");
  }
  return with_point ? with_point : with_comma;
}

double CsvTable::number(size_t row, size_t column) const {
  if (const auto value = find_number(row, column)) return *value;
  const std::string_view text = cell(row, column);
  throw InputError(
      origin(row),
      fmt::format("column {}: expected a finite number, found {}", in_quotes(columns_[column]),
                  text.empty() ? "an empty cell" : in_quotes(text)),
      "write a plain number there, or remove the row");
}

}  // namespace wafersim

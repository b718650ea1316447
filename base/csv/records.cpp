#include "base/csv/records.h"

#include <algorithm>

namespace wafersim {
namespace {

/// Spreadsheets pad with no-break spaces too.
constexpr std::string_view kBlanks[] = {" ", "\t", "\u00A0"};

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

}  // namespace

size_t CsvRecord::filled_cells() const { return cells.size() - std::ranges::count(cells, ""); }

bool CsvRecords::next(CsvRecord& record) {
  while (!rest_.empty()) {
    record.line = line_;
    record.cells.clear();
    record.well_quoted = true;
    for (bool more = true; more;) {
      skip_blanks();
      record.cells.push_back(rest_.starts_with('"') ? quoted_cell(record.well_quoted)
                                                    : plain_cell());
      more = rest_.starts_with(separator_);
      if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    }
    ++line_;
    if (record.filled_cells() > 0 || !record.well_quoted) return true;
  }
  return false;
}

void CsvRecords::skip_blanks() {
  while (!at_cell_end() && (rest_.front() == ' ' || rest_.front() == '\t')) rest_.remove_prefix(1);
}

bool CsvRecords::at_cell_end() const {
  return rest_.empty() || rest_.front() == separator_ || rest_.front() == '\n' ||
         rest_.front() == '\r';
}

std::string CsvRecords::plain_cell() {
  const std::string_view start = rest_;
  while (!at_cell_end()) rest_.remove_prefix(1);
  return std::string(trimmed(start.substr(0, start.size() - rest_.size())));
}

std::string CsvRecords::quoted_cell(bool& well_quoted) {
  std::string cell;
  while (true) {
    const size_t close = rest_.find('"', 1);
    if (close == std::string_view::npos) {
      well_quoted = false;
      return plain_cell();
    }
    cell += rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    if (!rest_.starts_with('"')) break;
    cell += '"';
  }
  line_ += static_cast<int>(std::ranges::count(cell, '\n'));
  if (!plain_cell().empty()) well_quoted = false;
  return std::string(trimmed(cell));
}

}  // namespace wafersim

#include "base/csv/records.h"

#include <algorithm>

namespace wafersim {
namespace {

/// Without blanks around it, and with plain spaces for the no-break ones of pasted text.
std::string tidied(std::string cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  constexpr std::string_view kBlanks = " \t";
  size_t kept = 0;
  for (std::string_view rest = cell; !rest.empty();) {
    const bool no_break = rest.starts_with(kNoBreakSpace);
    cell[kept++] = no_break ? ' ' : rest.front();
    rest.remove_prefix(no_break ? kNoBreakSpace.size() : 1);
  }
  cell.resize(kept);
  cell.erase(cell.find_last_not_of(kBlanks) + 1);
  cell.erase(0, cell.find_first_not_of(kBlanks));
  return cell;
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
      if (record.cells.size() > kMostCsvColumns + 1) record.cells.pop_back();
      more = rest_.starts_with(separator_);
      if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    }
    ++line_;
    const bool is_faulty = !record.well_quoted || record.cells.size() > kMostCsvColumns;
    if (record.filled_cells() > 0 || is_faulty) return true;
  }
  return false;
}

void CsvRecords::skip_blanks() {
  // A run of spaces is one separator, but each tab is one.
  const std::string_view blanks = separator_ == '\t' ? " " : " \t";
  rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
}

bool CsvRecords::at_cell_end() const {
  return rest_.empty() || rest_.front() == separator_ || rest_.front() == '\n' ||
         rest_.front() == '\r';
}

std::string CsvRecords::plain_cell() {
  const std::string_view start = rest_;
  while (!at_cell_end()) rest_.remove_prefix(1);
  return tidied(std::string(start.substr(0, start.size() - rest_.size())));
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
  return tidied(std::move(cell));
}

}  // namespace wafersim

#include "base/csv/layout.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/csv/records.h"

namespace wafersim {
namespace {

constexpr size_t kRowsSampled = 100;
/// Commas come late, since they also turn up inside cells that others separate: "5,1;3,5". Spaces
/// turn up in any cell, so they count only if nothing else separates.
constexpr char kSeparators[] = {'\t', ';', '|', ',', ' '};

std::vector<CsvRecord> first_records(std::string_view text, char separator) {
  std::vector<CsvRecord> sample;
  CsvRecords records(text, separator);
  for (CsvRecord record; sample.size() < kRowsSampled && records.next(record);) {
    sample.push_back(record);
  }
  return sample;
}

/// The number of cells that most records have, with the number of those records.
std::pair<size_t, size_t> usual_width(const std::vector<CsvRecord>& sample) {
  std::map<size_t, size_t> records_by_width;
  for (const CsvRecord& record : sample) {
    if (record.well_quoted) ++records_by_width[record.cells.size()];
  }
  std::pair<size_t, size_t> usual{0, 0};
  for (const auto& entry : records_by_width) {
    if (entry.second >= usual.second) usual = entry;
  }
  return usual;
}

/// A title or a comment fills one cell, or a small part of a wide table's row.
bool is_title(const CsvRecord& record, size_t most_filled) {
  if (record.cells.front().starts_with("# ")) return true;
  const size_t filled = record.filled_cells();
  // pandas leaves the name of its index column empty.
  const bool names_index = record.cells.size() == 2 && record.cells.front().empty();
  return filled < most_filled && (filled == 1 || 2 * filled <= most_filled) && !names_index;
}

}  // namespace

CsvLayout find_csv_layout(std::string_view text) {
  CsvLayout layout;
  double best_share = 0;
  for (const char separator : kSeparators) {
    if (separator == ' ' && best_share > 0) break;
    const std::vector<CsvRecord> sample = first_records(text, separator);
    const auto [width, agreeing] = usual_width(sample);
    if (width < 2) continue;
    const double share = static_cast<double>(agreeing) / static_cast<double>(sample.size());
    if (share > best_share) {
      best_share = share;
      layout.separator = separator;
    }
  }

  const std::vector<CsvRecord> sample = first_records(text, layout.separator);
  const size_t width = usual_width(sample).first;
  size_t most_filled = 0;
  for (const CsvRecord& record : sample) {
    if (record.cells.size() == width) most_filled = std::max(most_filled, record.filled_cells());
  }
  const auto first = std::ranges::find_if(
      sample, [&](const CsvRecord& record) { return !is_title(record, most_filled); });
  if (first != sample.end()) layout.first_line = first->line;
  return layout;
}

}  // namespace wafersim

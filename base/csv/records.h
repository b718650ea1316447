#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wafersim {

inline constexpr size_t kMostCsvColumns = 1 << 20;

/// One row of a CSV file, without the quotes and the blanks around its cells.
struct CsvRecord {
  int line = 0;
  std::vector<std::string> cells;  ///< Cut off after the first that is past the limit.
  bool well_quoted = true;         ///< False if a quote is never closed, or text follows it.

  size_t filled_cells() const;
};

/// Splits text into records, and passes over those with nothing in any cell.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// False at the end of the text.
  bool next(CsvRecord& record);

 private:
  void skip_blanks();
  bool at_cell_end() const;
  std::string plain_cell();
  std::string quoted_cell(bool& well_quoted);

  std::string_view rest_;
  char separator_;
  int line_ = 1;
};

}  // namespace wafersim

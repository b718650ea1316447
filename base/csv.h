#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace wafersim {

struct CsvRecord;

inline constexpr int64_t kMostCsvBytes = int64_t{1} << 30;

/// A table of RFC 4180 text, as programs and spreadsheets write it: UTF-8, with commas, semicolons,
/// tabs or bars between cells, or failing those, spaces. Empty rows, titles above the table, empty
/// columns at its sides and blanks around a cell are left out. A row of another length than the
/// first is an InputError.
class CsvTable {
 public:
  /// The file may be gzipped.
  static CsvTable load(const std::filesystem::path& file);
  /// `source` names the text in errors.
  static CsvTable parse(std::string_view text, std::string source);

  /// False if the first row is data. The columns are then named "0", "1" and so on.
  bool has_header() const { return has_header_; }
  const std::vector<std::string>& columns() const { return columns_; }
  /// The column of this name, or else the one that differs from it only in case or in spaces for
  /// underscores. A name that fits two columns is an InputError.
  std::optional<size_t> find_column(std::string_view name) const;

  /// Rows of data, which count from 0.
  size_t rows() const { return lines_.size(); }
  /// The file, and the line on which a row starts.
  Origin origin(size_t row) const { return {source_, lines_[row]}; }
  Origin header_origin() const { return {source_, header_line_}; }

  std::string_view cell(size_t row, size_t column) const;
  /// The finite number in a cell. Anything else is an InputError, and so is a number such as
  /// "1,234" if no other in the table shows what its comma means.
  double number(size_t row, size_t column) const;
  /// Nothing if the cell is not a finite number.
  std::optional<double> find_number(size_t row, size_t column) const;

 private:
  void check_width(const CsvRecord& row, const CsvRecord& first) const;
  void find_decimal_mark(char separator);
  std::string_view stored_cell(size_t place) const;

  std::string source_;
  std::vector<std::string> columns_;
  std::multimap<std::string, size_t> columns_by_loose_name_;
  bool has_header_ = true;
  int header_line_ = 0;
  std::string cells_;                    ///< The text of every cell, back to back, row by row.
  std::vector<uint32_t> bounds_{0};      ///< Where each cell starts, and the last one ends.
  std::vector<uint32_t> row_bounds_{0};  ///< Likewise in `bounds_`. A row may end early.
  std::vector<int> lines_;
  std::optional<char> decimal_mark_;
};

}  // namespace wafersim

#pragma once

#include <string_view>

namespace wafersim {

/// Where the table lies in a CSV file.
struct CsvLayout {
  char separator = ',';
  int first_line = 0;  ///< Of its first row; any above it are titles.
};

/// Judges by the first rows of the text.
CsvLayout find_csv_layout(std::string_view text);

}  // namespace wafersim

#pragma once

#include <string>
#include <vector>

namespace wafersim {

using Cells = std::vector<std::string>;

/// Columns as wide as their cells. The first `text_columns` keep left, and the numbers right.
std::string aligned(const std::vector<Cells>& rows, size_t text_columns = 1);

}  // namespace wafersim

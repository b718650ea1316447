#pragma once

#include <optional>
#include <string_view>

namespace wafersim {

/// The finite number in a cell, if `decimal_mark` (a point or a comma) starts its fraction. The
/// other of the two, a space or an apostrophe may group its thousands, unless it has an exponent.
std::optional<double> read_cell_number(std::string_view cell, char decimal_mark);

}  // namespace wafersim

#include "base/csv/numbers.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.h"

namespace wafersim {
namespace {

constexpr std::string_view kMinusSign = "\u2212";
constexpr std::string_view kGroupMarks[] = {",", ".", " ", "'", "\u202F", "\u2019"};

/// Moves the digits at the front of `from` to the end of `to`, and counts them.
size_t move_digits(std::string_view& from, std::string& to) {
  const size_t count = std::min(from.find_first_not_of("0123456789"), from.size());
  to += from.substr(0, count);
  from.remove_prefix(count);
  return count;
}

}  // namespace

std::optional<double> read_cell_number(std::string_view cell, char decimal_mark) {
  std::string plain;
  if (cell.starts_with(kMinusSign)) {
    plain = "-";
    cell.remove_prefix(kMinusSign.size());
  } else if (cell.starts_with('-') || cell.starts_with('+')) {
    plain = cell.front();
    cell.remove_prefix(1);
  }

  const bool starts_with_zero = cell.starts_with('0');
  const size_t leading = move_digits(cell, plain);
  const bool has_exponent = cell.find_first_of("eE") != std::string_view::npos;
  if (leading >= 1 && leading <= 3 && !starts_with_zero && !has_exponent &&
      !cell.starts_with(decimal_mark)) {
    for (const std::string_view mark : kGroupMarks) {
      if (!cell.starts_with(mark)) continue;
      while (cell.starts_with(mark)) {
        cell.remove_prefix(mark.size());
        if (move_digits(cell, plain) != 3) return std::nullopt;
      }
      break;
    }
  }

  if (cell.starts_with(decimal_mark)) {
    plain += '.';
    cell.remove_prefix(1);
  } else if (cell.starts_with('.')) {
    return std::nullopt;
  }
  const auto value = parse_decimal(plain.append(cell));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace wafersim

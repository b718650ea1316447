#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wafersim {

/// The UTF-8 text of a file, without its byte order mark. Binary data is an InputError.
std::string_view as_text(std::string_view bytes, const std::string& source);

/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// A piece of the user's input for a message: in quotes, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// The decimal number that is the whole text, in any locale. `inf` and `nan` are numbers here.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace wafersim

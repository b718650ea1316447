#include "base/text.h"

#include <charconv>

#include "base/error.h"

namespace wafersim {

std::string_view as_text(std::string_view bytes, const std::string& source) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (bytes.find('\0') != std::string_view::npos) {
    throw InputError({source}, "is not UTF-8 text: it holds zero bytes",
                     "check that it is the right file, and save it as UTF-8");
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  return bytes;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 60;
  constexpr size_t kLongestCharacter = 4;
  std::string shown = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool inside_character = (byte & 0xC0) == 0x80;
    if (shown.size() > kLongest + (inside_character ? kLongestCharacter : 0)) return shown + "...'";
    shown += byte < ' ' ? ' ' : c;
  }
  return shown + "'";
}

std::optional<double> parse_decimal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace wafersim

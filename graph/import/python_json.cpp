#include "graph/import/python_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"

namespace wafersim {
namespace {

/// The length of the string with which `text` starts, with its quotes.
size_t length_of_string(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// Python's JSON without its words for what is not finite.
struct StrictJson {
  explicit StrictJson(std::string_view rest) {
    for (int depth = 0; !rest.empty() && !too_deep; too_deep = depth > kMostJsonDepth) {
      std::string_view piece = rest.substr(0, rest[0] == '"' ? length_of_string(rest) : 1);
      if (rest.starts_with("Infinity")) piece = "1e308   ";
      if (rest.starts_with("NaN")) {
        piece = "NaN";
        added_quotes.insert(added_quotes.end(), {text.size(), text.size() + piece.size() + 1});
        text += "\"NaN\"";
      } else {
        text += piece;
      }
      depth += (rest[0] == '[' || rest[0] == '{') - (rest[0] == ']' || rest[0] == '}');
      rest.remove_prefix(piece.size());
    }
  }

  size_t original_place(size_t byte) const {
    return byte - std::ranges::count_if(added_quotes, [&](size_t at) { return at < byte; });
  }

  std::string text;
  std::vector<size_t> added_quotes;  ///< Their places in `text`.
  bool too_deep = false;
};

}  // namespace

nlohmann::json parse_python_json(std::string_view text, const std::filesystem::path& file,
                                 std::string_view fix) {
  const auto refusal = [&](const std::string& fault, int line = 0) {
    return InputError({file, line}, "its JSON " + fault, fix);
  };
  const StrictJson strict(text);
  if (strict.too_deep) {
    throw refusal(fmt::format("is nested too deeply, past {} levels", kMostJsonDepth));
  }
  try {
    return nlohmann::json::parse(strict.text);
  } catch (const nlohmann::json::parse_error& error) {
    const size_t byte = strict.original_place(error.byte);
    // JSON inside an archive or a tensor file is one line, and that is no line of the file.
    const bool has_lines = text.find('\n') != std::string_view::npos;
    const auto breaks = static_cast<int>(std::ranges::count(text.substr(0, byte - 1), '\n'));
    throw refusal(fmt::format("is cut off or faulty at byte {}", byte), has_lines ? breaks + 1 : 0);
  } catch (const nlohmann::json::out_of_range&) {
    throw refusal("holds a number that is too large");
  }
}

}  // namespace wafersim

#include "graph/import/hugging_face/json.h"

#include <fmt/core.h>

#include "base/error.h"

namespace wafersim {
namespace {

constexpr int kMostDepth = 32;

bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth <= kMostDepth; ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '[' || c == '{')) ++depth;
    if (!quoted && (c == ']' || c == '}')) --depth;
  }
  return depth > kMostDepth;
}

}  // namespace

void refuse_damaged(const std::filesystem::path& file, std::string_view cause) {
  throw InputError({file}, cause, "download or save it again; in a Git clone, run `git lfs pull`");
}

nlohmann::json parse_json_object(std::string_view text, const std::filesystem::path& file) {
  if (is_too_deep(text)) refuse_damaged(file, "its JSON is nested too deeply");
  try {
    nlohmann::json json = nlohmann::json::parse(text);
    if (json.is_object()) return json;
  } catch (const nlohmann::json::parse_error& error) {
    refuse_damaged(file, fmt::format("its JSON is cut off or faulty at byte {}", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    refuse_damaged(file, "its JSON holds a number that is too large");
  }
  refuse_damaged(file, "its JSON is no object");
}

}  // namespace wafersim

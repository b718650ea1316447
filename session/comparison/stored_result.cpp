#include "session/comparison/stored_result.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text_file.h"
#include "base/units.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

// Enough for the most layers, and for the longest of their names.
constexpr size_t kMostResultKeys = 5'000'000;
constexpr size_t kLongestResultKey = 1200;

// Unlike Json, this finds a key quickly however many there are.
using SortedJson = nlohmann::json;

[[noreturn]] void refuse(const std::filesystem::path& file, std::string_view cause) {
  throw InputError({file}, cause, "name a result.json, or a file of what `--json` printed");
}

SortedJson parse(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, kMostResultBytes);
  try {
    return SortedJson::parse(text);
  } catch (const SortedJson::exception& error) {
    refuse(file, fmt::format("is JSON that is cut off or damaged: {:.200}", as_utf8(error.what())));
  }
}

/// A layer's name or a finding's rule, which stays the same when another is put before it.
std::string name_of_item(const SortedJson& item, size_t place) {
  for (const char* key : {"name", "rule"}) {
    if (item.contains(key) && item[key].is_string()) return item[key];
  }
  return std::to_string(place);
}

void flatten(const std::filesystem::path& file, const std::string& key, const SortedJson& value,
             StoredResult& result) {
  if (key.size() > kLongestResultKey) {
    refuse(file, fmt::format("has a dotted key of more than {} bytes", kLongestResultKey));
  }
  if (result.values.size() >= kMostResultKeys) {
    refuse(file, fmt::format("has more than {} values", format_exact(kMostResultKeys)));
  }
  if (value.is_object()) {
    for (const auto& item : value.items()) {
      flatten(file, key + '.' + item.key(), item.value(), result);
    }
  } else if (value.is_array() && std::ranges::any_of(value, &SortedJson::is_structured)) {
    for (size_t i = 0; i < value.size(); ++i) {
      flatten(file, key + '.' + name_of_item(value[i], i), value[i], result);
    }
  } else if (!value.is_array() || !value.empty()) {
    result.values.emplace_back(key, Json(value));
  }
}

Status status_of(const std::filesystem::path& file, const SortedJson& json) {
  if (json.contains("status") && json["status"].is_string()) {
    const auto* const name = std::ranges::find(kStatusNames, json["status"].get<std::string>());
    if (name != kStatusNames.end()) return Status(name - kStatusNames.begin());
  }
  refuse(file, "is not a result: it has no known status");
}

}  // namespace

std::optional<std::filesystem::path> StoredResult::stored_file(const std::string& kind) const {
  for (const auto& [key, value] : values) {
    if (key != "files." + kind || !value.is_string()) continue;
    return std::filesystem::path(value.get<std::string>()).filename();
  }
  return std::nullopt;
}

StoredResult read_stored_result(const std::filesystem::path& file) {
  const SortedJson json = parse(file);
  if (json.contains("format_version")) require_known_json(file, json, kResultFormatVersion);
  StoredResult result{.status = status_of(file, json)};
  for (const auto& item : json.items()) flatten(file, item.key(), item.value(), result);
  return result;
}

}  // namespace wafersim

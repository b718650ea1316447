#include "graph/import/keras/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace wafersim::keras {
namespace {

constexpr std::string_view kDamageFix = "copy the file again, or save the model again in Keras";

/// Keras stores a flag as it was given, which may be as 0 or 1.
void make_flags_boolean(KerasJson& arguments) {
  constexpr std::string_view kFlags[] = {
      "amsgrad",  "antialias", "center",   "centered",  "cycle",     "from_logits", "invert",
      "keepdims", "mask_zero", "nesterov", "normalize", "staircase", "trainable",   "training"};
  for (const auto& [key, value] : arguments.items()) {
    if (!value.is_number_integer() || (value != 0 && value != 1)) continue;
    // Outside a normalization, `scale` is a factor.
    if (std::ranges::count(kFlags, key) > 0 || key.starts_with("use_") ||
        (key == "scale" && arguments.contains("center"))) {
      value = value == 1;
    }
  }
}

void unwrap(KerasJson& json, const std::filesystem::path& file) {
  if (!json.is_structured()) return;
  for (KerasJson& child : json) unwrap(child, file);
  if (!json.is_object()) return;
  if (json.size() > kMostJsonKeys) {
    throw InputError({file}, fmt::format("a map in its config has over {} keys", kMostJsonKeys),
                     kDamageFix);
  }
  for (const char* key : {"config", "kwargs"}) {
    if (field(json, key).is_object()) make_flags_boolean(json[key]);
  }
  const std::string kind = text_field(json, "class_name");
  if (kind == "__ellipsis__") {
    json = "...";
  } else if (field(json, "type") == "ndarray") {
    json = KerasJson(field(json, "value"));
  } else if (kind == "__tuple__" || kind == "TensorShape" || kind == "__numpy__" ||
             kind == "__tensor__" || kind == "__slice__") {
    KerasJson inner = std::move(json[json.contains("items") ? "items" : "config"]);
    json = std::move(inner.contains("value") ? inner["value"] : inner);
  }
}

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

}  // namespace

KerasJson parse_json(std::string_view text, const std::filesystem::path& file) {
  if (std::ssize(text) > kMostJsonBytes) {
    throw InputError({file}, "its config is larger than " + format_bytes(kMostJsonBytes),
                     "keep large constants in weights");
  }
  KerasJson json = parse_python_json(text, file, kDamageFix);
  unwrap(json, file);
  return json;
}

const KerasJson& field(const KerasJson& map, std::string_view key) {
  static const KerasJson absent;
  const auto found = map.find(key);
  return found == map.end() ? absent : *found;
}

std::string text_field(const KerasJson& map, std::string_view key) {
  const KerasJson& value = field(map, key);
  return value.is_string() ? value.get<std::string>() : "";
}

Tree tidied(const KerasJson& value) {
  if (value.is_array()) {
    Tree list = Tree::array();
    for (const KerasJson& item : value) list.push_back(tidied(item));
    return list;
  }
  if (!value.is_number_float()) return value;
  const double wide = value;
  const auto narrow = static_cast<float>(wide);
  return narrow == wide ? parse_decimal(fmt::format("{}", narrow)).value_or(wide) : wide;
}

std::string snake_case(std::string_view class_name) {
  std::string words;
  for (size_t i = 0; i < class_name.size(); ++i) {
    const bool starts_word = i + 1 < class_name.size() && is_lower(class_name[i + 1]);
    if (i > 0 && is_upper(class_name[i]) && (starts_word || is_lower(class_name[i - 1]))) {
      words += '_';
    }
    words += class_name[i];
  }
  return lower_case(words);
}

}  // namespace wafersim::keras

#include "base/setting.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/nearest.h"
#include "base/path_log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/unknown_key.h"
#include "base/yaml_tree.h"

namespace wafersim {
namespace {

using Kind = YamlNode::Kind;

template <typename Node>
auto find_child(Node& map, std::string_view name) {
  return std::ranges::find(map.children, name, &YamlNode::Child::name);
}

std::string dotted(std::string_view parent, std::string_view name) {
  return parent.empty() ? std::string(name) : fmt::format("{}.{}", parent, name);
}

/// The same for `MaxPooling2D` and `max_pooling2d`.
std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase(letters, '_');
  return letters;
}

/// Underscores may group a number's digits.
std::string ungrouped(std::string text) {
  if (!text.starts_with('_')) std::erase(text, '_');
  return text;
}

/// Digits only, decimal or hexadecimal, so that no bit of a large seed is lost in a double.
std::optional<int64_t> parse_integer(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> finite_number(const YamlNode& node) {
  const std::string text = ungrouped(node.text);
  if (const auto whole = parse_integer(text)) return static_cast<double>(*whole);
  const auto value = parse_decimal(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> whole_number(const YamlNode& node) {
  if (const auto whole = parse_integer(ungrouped(node.text))) return whole;
  const auto value = finite_number(node);
  if (!value || *value != std::trunc(*value) || std::abs(*value) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(*value);
}

template <typename Number>
std::string range_text(Number least, Number most) {
  if (most >= std::numeric_limits<Number>::max()) return fmt::format("of at least {}", least);
  return fmt::format("from {} to {}", least, most);
}

/// A copy of `node`, whose key is `reached`, in which the key `rest` below it has `value`.
YamlTree replaced(const YamlNode& node, const std::string& reached, std::string_view rest,
                  const YamlTree& value) {
  const size_t dot = rest.find('.');
  const std::string name(rest.substr(0, dot));
  const auto refuse = [&](std::string_view why, std::string_view fix) {
    throw InputError(value->origin, fmt::format("cannot set {}: {}", dotted(reached, rest), why),
                     fix);
  };
  if (name.empty()) refuse("a part of the key is empty", "write it like data.batch_size");
  if (node.kind == Kind::scalar) {
    refuse(fmt::format("{} is {}, which has no keys", reached, in_quotes(node.text)),
           fmt::format("set {} as a whole", reached));
  }

  YamlNode copy = node.kind == Kind::null ? YamlNode{Kind::map, value->origin} : node;
  auto slot = find_child(copy, name);
  if (copy.kind == Kind::list) {
    const int64_t index = parse_integer(name).value_or(-1);
    if (index < 0 || index > std::ssize(copy.children)) {
      refuse(fmt::format("{} is a list of {}", reached, copy.children.size()),
             "name an item by its place, counting from 0");
    }
    slot = copy.children.begin() + index;
  }

  const bool removes = value->kind == Kind::null;
  if (slot == copy.children.end()) {
    if (removes) return std::make_shared<const YamlNode>(node);
    slot = copy.children.insert(
        slot, {copy.kind == Kind::map ? name : "", value->origin, std::make_shared<YamlNode>()});
  }
  if (dot != std::string_view::npos) {
    slot->value = replaced(*slot->value, dotted(reached, name), rest.substr(dot + 1), value);
  } else if (removes) {
    copy.children.erase(slot);
  } else {
    slot->value = value;
  }
  return std::make_shared<const YamlNode>(std::move(copy));
}

YamlTree merged(const YamlTree& under, const YamlTree& over) {
  if (under->kind != Kind::map || over->kind != Kind::map) return over;
  YamlNode copy = *under;
  copy.origin = over->origin;
  for (const YamlNode::Child& child : over->children) {
    const auto slot = find_child(copy, child.name);
    if (slot == copy.children.end()) {
      copy.children.push_back(child);
    } else {
      *slot = {child.name, child.origin, merged(slot->value, child.value)};
    }
  }
  return std::make_shared<const YamlNode>(std::move(copy));
}

}  // namespace

Setting::Setting() : node_(std::make_shared<const YamlNode>()) {}

Setting::Setting(YamlTree node, std::string key) : node_(std::move(node)), key_(std::move(key)) {}

Setting Setting::load(const std::filesystem::path& file) {
  return parse(read_text_file(file, kMostYamlBytes), file, file.parent_path());
}

Setting Setting::parse(std::string_view text, const std::string& source,
                       const std::filesystem::path& folder) {
  return Setting(parse_yaml(text, source, folder));
}

Setting Setting::with(std::string_view dotted_key, const Setting& value) const {
  if (std::ranges::count(dotted_key, '.') >= kMostYamlDepth) {
    value.refuse(fmt::format("the key has more than {} parts", kMostYamlDepth), "shorten it");
  }
  return Setting(replaced(*node_, key_, dotted_key, value.node_), key_);
}

Setting Setting::overlaid(const Setting& other) const {
  return other.is_null() ? *this : Setting(merged(node_, other.node_), other.key_);
}

const Origin& Setting::origin() const { return node_->origin; }
bool Setting::is_null() const { return node_->kind == Kind::null; }
bool Setting::is_list() const { return node_->kind == Kind::list; }
bool Setting::is_map() const { return node_->kind == Kind::map; }
bool Setting::is_number() const { return !node_->quoted && finite_number(*node_); }

bool Setting::boolean() const {
  const std::string word = lower_case(node_->text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  refuse_type("true or false", "write true or false");
}

int64_t Setting::integer(int64_t least, int64_t most) const {
  const auto value = whole_number(*node_);
  if (value && *value >= least && *value <= most) return *value;
  const std::string fix = "give a whole number " + range_text(least, most);
  if (value) refuse(fmt::format("{} is out of range", node_->text), fix);
  refuse_type("a whole number", fix);
}

double Setting::number() const {
  if (const auto value = finite_number(*node_)) return *value;
  refuse_type("a finite number", "write it like 0.05 or 1e-5, with no unit and no comma");
}

double Setting::number(double least, double most) const {
  const double value = number();
  if (value >= least && value <= most) return value;
  refuse(fmt::format("{} is out of range", node_->text),
         "give a number " + range_text(least, most));
}

std::string Setting::text() const {
  if (node_->kind != Kind::scalar) refuse_type("text", "give a single value");
  return node_->text;
}

std::filesystem::path Setting::path() const {
  const std::string written = text();
  if (written.empty()) refuse("the path is empty", "name a file or a folder");
  PathLog::note(key_);
  // No shell sees a path in a file, nor one after the = of --set.
  const char* home = std::getenv("HOME");
  if (written.starts_with("~/") && home != nullptr) return home + written.substr(1);
  return *node_->folder / written;
}

size_t Setting::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, node_->text);
  if (found != names.end()) return found - names.begin();
  const std::string letters = letters_of(node_->text);
  if (std::ranges::count(names, letters, letters_of) == 1) {
    return std::ranges::find(names, letters, letters_of) - names.begin();
  }
  if (node_->kind != Kind::scalar) refuse_type("a name", suggest("", names));
  refuse("unknown value " + in_quotes(node_->text), suggest(node_->text, names));
}

std::vector<Setting> Setting::items() const {
  if (!is_list()) refuse_type("a list", "write it in brackets, like [a, b]");
  std::vector<Setting> items;
  items.reserve(node_->children.size());
  for (const YamlNode::Child& item : node_->children) {
    items.push_back(child(std::to_string(items.size()), item.value));
  }
  return items;
}

std::vector<std::pair<std::string, Setting>> Setting::entries() const {
  std::vector<std::pair<std::string, Setting>> entries;
  const Section map(*this);
  for (const YamlNode::Child& entry : map.setting().node_->children) {
    if (entry.value->kind == Kind::null) continue;
    entries.emplace_back(entry.name, child(entry.name, entry.value));
  }
  return entries;
}

void Setting::refuse(std::string_view cause, std::string_view fix) const {
  throw InputError(origin(), key_.empty() ? std::string(cause) : fmt::format("{}: {}", key_, cause),
                   fix);
}

Setting Setting::child(std::string_view name, YamlTree node) const {
  return Setting(std::move(node), dotted(key_, name));
}

void Setting::refuse_type(std::string_view expected, std::string_view fix) const {
  std::string found = in_quotes(node_->text);
  if (is_null()) found = "nothing";
  if (is_list()) found = "a list";
  if (is_map()) found = "a map";
  refuse(fmt::format("expected {}, found {}", expected, found), fix);
}

Section::Section(Setting map) : map_(std::move(map)) {
  if (map_.is_map() || map_.is_null()) return;
  map_.refuse_type("a map", "write `key: value` pairs, with a space after each colon");
}

std::optional<Setting> Section::find(std::string_view key) {
  if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
  const auto found = find_child(*map_.node_, key);
  if (found == map_.node_->children.end() || found->value->kind == Kind::null) return std::nullopt;
  return map_.child(key, found->value);
}

Setting Section::require(std::string_view key) {
  if (auto value = find(key)) return *std::move(value);
  const std::string name = dotted(map_.key(), key);
  for (const YamlNode::Child& child : map_.node_->children) {
    if (child.name == key) throw InputError(child.origin, name + " has no value", "give it one");
  }
  // A key that has not been asked for yet may be a good one, so only a likely slip is blamed.
  for (const YamlNode::Child& child : map_.node_->children) {
    if (std::ranges::find(known_, child.name) == known_.end() && misspells(child.name, key)) {
      refuse_unknown(child.name, suggest(child.name, std::span(&key, 1)));
    }
  }
  throw InputError(map_.origin(), name + " is missing",
                   fmt::format("add `{}:` {}", key,
                               map_.key().empty() ? "at the top level" : "under " + map_.key()));
}

Section Section::section(std::string_view key) {
  if (auto map = find(key)) return Section(*std::move(map));
  return Section(map_.child(key, std::make_shared<YamlNode>(YamlNode{.origin = map_.origin()})));
}

bool Section::boolean(std::string_view key, bool fallback) {
  const auto value = find(key);
  return value ? value->boolean() : fallback;
}

int64_t Section::integer(std::string_view key, int64_t fallback, int64_t least, int64_t most) {
  const auto value = find(key);
  return value ? value->integer(least, most) : fallback;
}

double Section::number(std::string_view key, double fallback, double least, double most) {
  const auto value = find(key);
  return value ? value->number(least, most) : fallback;
}

std::string Section::text(std::string_view key, std::string_view fallback) {
  const auto value = find(key);
  return value ? value->text() : std::string(fallback);
}

void Section::finish() const {
  for (const YamlNode::Child& child : map_.node_->children) {
    if (std::ranges::find(known_, child.name) == known_.end()) {
      // Between braces, `rate: 0,05` is a rate of 0 and a key 05.
      const bool after_comma = child.value->kind == Kind::null && parse_decimal(child.name);
      refuse_unknown(child.name, after_comma ? "write the number before it with no comma, like 0.05"
                                             : suggest(child.name, known_));
    }
  }
}

void Section::refuse_unknown(std::string_view name, std::string_view fix) const {
  throw UnknownKey(find_child(*map_.node_, name)->origin,
                   "unknown key " + in_quotes(dotted(map_.key(), name)), fix);
}

}  // namespace wafersim

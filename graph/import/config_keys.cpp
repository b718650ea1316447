#include "graph/import/config_keys.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"
#include "base/yaml_tree.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

bool is_empty(const Setting& value) {
  return value.is_null() || (value.is_map() && value.entries().empty()) ||
         (value.is_list() && value.items().empty());
}

std::string listed(const std::vector<std::string>& keys) {
  constexpr size_t kMostNamed = 24;
  const auto named = std::span(keys).first(std::min(keys.size(), kMostNamed));
  return fmt::format(
      "{}{}", fmt::join(named, ", "),
      named.size() < keys.size() ? fmt::format(" and {} more", keys.size() - named.size()) : "");
}

void refuse_value(const Setting& value, ConfigReport& report) {
  const bool is_scalar = !value.is_map() && !value.is_list();
  const std::string shown = is_scalar ? in_quotes(value.text()) : "all of it";
  const int line = value.origin().line;
  report.unsupported.add(value.key(), line > 0 ? fmt::format("{} in line {}", shown, line) : shown);
}

}  // namespace

std::vector<std::string> ConfigReport::stated() const {
  std::vector<std::string> lines = assumptions;
  if (!left_out.empty()) {
    lines.push_back("left out, as they change values but hardly the time: " + listed(left_out));
  }
  if (!ignored.empty()) lines.push_back("ignored, as no part of the model: " + listed(ignored));
  return lines;
}

bool Names::contains(std::string_view name) const { return std::ranges::count(*this, name) > 0; }

ConfigKeys::ConfigKeys(Setting map, ConfigReport& report) : map_(std::move(map)), report_(&report) {
  if (!map_.is_null()) entries_ = map_.entries();
}

std::optional<Setting> ConfigKeys::peek(const Names& key) const {
  for (const std::string_view spelling : key) {
    for (const auto& [name, value] : entries_) {
      if (name == spelling) return value;
    }
  }
  return std::nullopt;
}

bool ConfigKeys::has_null(std::string_view key) const {
  return std::ranges::any_of(map_.node().children, [&](const YamlNode::Child& entry) {
    return entry.name == key && entry.value->kind == YamlNode::Kind::null;
  });
}

std::optional<Setting> ConfigKeys::find(const Names& key) {
  for (const std::string_view spelling : key) read_.emplace(spelling);
  return peek(key);
}

Setting ConfigKeys::require(const Names& key) {
  const auto given = find(key);
  return given ? *given : Section(map_).require(key.front());
}

ConfigKeys ConfigKeys::section(const Names& key) {
  return {find(key).value_or(Setting()), *report_};
}

int64_t ConfigKeys::size(const Names& key) { return require(key).integer(1, kMaxUnits); }

int64_t ConfigKeys::size(const Names& key, int64_t usual) { return find(key) ? size(key) : usual; }

double ConfigKeys::number(const Names& key, double usual) {
  const auto given = find(key);
  return given ? given->number(0, kLargestFloat) : usual;
}

bool ConfigKeys::flag(const Names& key, bool usual) {
  const auto given = find(key);
  return given ? given->boolean() : usual;
}

std::string ConfigKeys::word(const Names& key, std::string_view usual) {
  const auto given = find(key);
  return given ? lower_case(given->text()) : std::string(usual);
}

std::string ConfigKeys::one_of(const Names& key, const Names& known) {
  std::string given = word(key, known.front());
  if (known.contains(given)) return given;
  refuse(key);
  return std::string(known.front());
}

std::string ConfigKeys::activation(const Names& key, std::string_view usual) {
  const Names same{"gelu", "relu", "relu6", "silu", "swish", "tanh", "sigmoid", "linear"};
  const Names with_tanh{"gelu_new", "gelu_fast", "gelu_pytorch_tanh", "gelu_python_tanh",
                        "gelu_accurate"};
  std::string name = word(key, usual);
  if (same.contains(name)) return name;
  if (with_tanh.contains(name)) return "gelu_approximate";
  if (name != "gelu_python") {
    report_->unsupported.add("the activation " + in_quotes(name), std::string(key.front()));
  }
  return "gelu";
}

void ConfigKeys::refuse(const Names& key) {
  if (const auto given = find(key); given && !is_empty(*given)) refuse_value(*given, *report_);
}

void ConfigKeys::insist(const Names& keys, bool value) {
  for (const std::string_view key : keys) {
    if (flag({key}, value) != value) refuse({key});
  }
}

void ConfigKeys::insist_on_number(const Names& keys, double value) {
  for (const std::string_view key : keys) {
    if (number({key}, value) != value) refuse({key});
  }
}

std::vector<Setting> ConfigKeys::take_unread(const Names& patterns) {
  std::vector<Setting> values;
  for (const auto& entry : entries_) {
    const bool matches = std::ranges::any_of(patterns, [&](std::string_view pattern) {
      return fnmatch(std::string(pattern).c_str(), entry.first.c_str(), 0) == 0;
    });
    if (matches && read_.insert(entry.first).second && !is_empty(entry.second)) {
      values.push_back(entry.second);
    }
  }
  return values;
}

void ConfigKeys::harmless(const Names& patterns) { take_unread(patterns); }

void ConfigKeys::leave_out(const Names& patterns) {
  for (const Setting& value : take_unread(patterns)) report_->left_out.push_back(value.key());
}

void ConfigKeys::refuse_rest() {
  for (const Setting& value : take_unread("*")) refuse_value(value, *report_);
}

void ConfigKeys::ignore_rest() {
  for (const Setting& value : take_unread("*")) report_->ignored.push_back(value.key());
}

void set_unless(Tree& map, const std::string& key, const Tree& value, const Tree& usual) {
  if (value != usual) map[key] = value;
}

void read_image_sizes(ConfigKeys& config, Tree& transformer) {
  const auto sides = [&](const char* key, int64_t usual) {
    const auto given = config.find(key);
    if (!given || !given->is_list()) return Shape(2, config.size(key, usual));
    const std::vector<Setting> items = given->items();
    if (items.size() != 2) given->refuse("an image has two sides", "give [height, width]");
    return Shape{items[0].integer(1, kMaxUnits), items[1].integer(1, kMaxUnits)};
  };
  const Shape patch = sides("patch_size", 16);
  if (patch[0] != patch[1]) config.refuse("patch_size");
  transformer["image_size"] = sides("image_size", 224);
  transformer["patch_size"] = patch[0];
  set_unless(transformer, "channels", config.size("num_channels", 3), 3);
}

}  // namespace wafersim

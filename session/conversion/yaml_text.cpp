#include "session/conversion/yaml_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/text.h"
#include "base/yaml_tree.h"
#include "session/result/result.h"

namespace wafersim {
namespace {

using Kind = YamlNode::Kind;

/// Whether every reader of YAML takes it for text as it stands.
bool needs_no_quotes(const std::string& text) {
  constexpr std::string_view kWords[] = {"null", "true", "false", "yes", "no",
                                         "on",   "off",  "inf",   "nan"};
  constexpr std::string_view kFirst = "abcdefghijklmnopqrstuvwxyz_/";
  const std::string small = lower_case(text);
  return small.find_first_of(kFirst) == 0 && std::ranges::count(kWords, small) == 0 &&
         small.find_first_not_of(std::string(kFirst) + "0123456789.-") == std::string::npos;
}

std::string text_scalar(const std::string& text) {
  return needs_no_quotes(text) ? text : nlohmann::json(as_utf8(text)).dump();
}

std::string scalar(const YamlNode& node) {
  std::string text = node.text;
  const bool is_number = parse_decimal(text).has_value();
  if (node.quoted || !(is_number || text == "true" || text == "false")) return text_scalar(text);
  // YAML 1.1 takes 1e-05 for text.
  const size_t exponent = text.find('e');
  if (is_number && exponent != std::string::npos && text.find('.') == std::string::npos) {
    text.insert(exponent, ".0");
  }
  return text;
}

std::string on_one_line(const YamlNode& node) {
  if (node.kind == Kind::null) return "null";
  if (node.kind == Kind::scalar) return scalar(node);
  std::vector<std::string> items;
  for (const YamlNode::Child& child : node.children) {
    const std::string key = node.kind == Kind::map ? text_scalar(child.name) + ": " : "";
    items.push_back(key + on_one_line(*child.value));
  }
  return node.kind == Kind::map ? fmt::format("{{{}}}", fmt::join(items, ", "))
                                : fmt::format("[{}]", fmt::join(items, ", "));
}

class Writer {
 public:
  explicit Writer(const std::map<std::string, std::string>& remarks) : remarks_(remarks) {}

  std::string write(const YamlNode& root) && {
    write_map(root, "", "");
    return std::move(text_);
  }

 private:
  static bool lists_maps(const YamlNode& node) {
    return node.kind == Kind::list && std::ranges::any_of(node.children, [](const auto& item) {
             return item.value->kind == Kind::map;
           });
  }

  void write_map(const YamlNode& map, const std::string& prefix, const std::string& indent) {
    constexpr size_t kLongestLine = 80;
    for (const auto& [name, origin, value] : map.children) {
      if (value->kind != Kind::scalar && value->children.empty()) continue;
      const std::string head = indent + text_scalar(name) + ':';
      const bool is_map = value->kind == Kind::map;
      if (is_map && (prefix.empty() || on_one_line(*value).size() > kLongestLine)) {
        line(head, prefix + name);
        write_map(*value, prefix + name + '.', indent + "  ");
      } else if (lists_maps(*value)) {
        line(head, prefix + name);
        for (const auto& item : value->children)
          line(indent + "  - " + on_one_line(*item.value), "");
      } else {
        line(head + ' ' + on_one_line(*value), prefix + name);
      }
    }
  }

  void line(const std::string& content, const std::string& key) {
    const auto remark = remarks_.find(key);
    text_ += content + (remark == remarks_.end() ? "\n" : "  " + yaml_comment(remark->second));
  }

  const std::map<std::string, std::string>& remarks_;
  std::string text_;
};

}  // namespace

std::string yaml_text(const Setting& workload, const std::map<std::string, std::string>& remarks) {
  return Writer(remarks).write(workload.node());
}

std::string yaml_comment(std::string_view text) {
  std::string line = as_utf8(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  // YAML 1.1 ends a line at these too.
  for (const std::string_view line_break : {"\u0085", "\u2028", "\u2029"}) {
    for (size_t at = 0; (at = line.find(line_break, at)) != std::string::npos;) {
      line.replace(at, line_break.size(), " ");
    }
  }
  return "# " + line + '\n';
}

}  // namespace wafersim

#include "graph/import/tree_setting.h"

#include <fmt/core.h>

#include <memory>

#include "base/text.h"
#include "base/yaml_tree.h"

namespace wafersim {
namespace {

using Kind = YamlNode::Kind;

class TreeCopier {
 public:
  explicit TreeCopier(const std::filesystem::path& file)
      : file_(file), folder_(std::make_shared<const std::filesystem::path>(file.parent_path())) {}

  YamlTree copy(const Tree& tree, const Origin& around) const {
    YamlNode node{.origin = origin_of(tree, around), .folder = folder_};
    if (tree.is_structured()) {
      node.kind = tree.is_object() ? Kind::map : Kind::list;
      node.children.reserve(tree.size());
      for (auto child = tree.begin(); child != tree.end(); ++child) {
        node.children.push_back(
            {tree.is_object() ? child.key() : "", node.origin, copy(*child, node.origin)});
      }
    } else if (!tree.is_null()) {
      node.kind = Kind::scalar;
      node.quoted = tree.is_string();
      node.text = text_of(tree);
    }
    return std::make_shared<const YamlNode>(std::move(node));
  }

 private:
  Origin origin_of(const Tree& tree, const Origin& around) const {
    const bool is_layer = tree.is_object() && (tree.contains("type") || tree.contains("reuse"));
    if (!is_layer || !tree.contains("name")) return around;
    return {fmt::format("{}, layer {}", file_, in_quotes(text_of(tree["name"])))};
  }

  static std::string text_of(const Tree& scalar) {
    if (scalar.is_string()) return scalar;
    return scalar.is_number_float() ? fmt::format("{}", scalar.get<double>()) : scalar.dump();
  }

  std::string file_;
  std::shared_ptr<const std::filesystem::path> folder_;
};

}  // namespace

Setting setting_of(const Tree& tree, const std::filesystem::path& foreign_file) {
  return Setting(TreeCopier(foreign_file).copy(tree, {foreign_file}));
}

}  // namespace wafersim

#include "base/yaml_tree.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace wafersim {
namespace {

using Kind = YamlNode::Kind;

constexpr std::string_view kMergeKey = "<<";
constexpr std::string_view kStandardTags = "tag:yaml.org,2002:";
constexpr std::string_view kStringTag = "tag:yaml.org,2002:str";
constexpr std::string_view kPlainTag = "?";
constexpr std::string_view kQuotedTag = "!";
constexpr std::string_view kEndComment = "#<the end of the text>";

/// Works round two faults of yaml-cpp. It takes a lone carriage return for no line break. And it
/// lets a quote run to the end of the text, which a last comment then shows by being inside it.
std::string prepared(std::string_view text) {
  std::string lines(text);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] == '\r' && lines[i + 1] != '\n') lines[i] = '\n';
  }
  return fmt::format("{}\n{}\n", lines, kEndComment);
}

/// Builds trees from yaml-cpp's events. Its own nodes would hide duplicate keys and allow cycles.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, const std::filesystem::path& folder, int last_line,
              std::vector<YamlNode::Child>* replaced)
      : source_(std::move(source)),
        folder_(std::make_shared<const std::filesystem::path>(folder)),
        last_line_(last_line),
        replaced_(replaced),
        root_(std::make_shared<const YamlNode>(YamlNode{.origin = {source_}})) {}

  const YamlTree& root() const { return root_; }
  Origin origin_of(const YAML::Mark& mark) const {
    return {source_, std::min(mark.line + 1, last_line_)};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser makes empty documents without end from text that it cannot go past.
    if (last_start_ == mark.pos) {
      throw InputError(origin_of(mark), "not valid YAML: stray punctuation", "remove it");
    }
    last_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(Kind::null, mark, kPlainTag, anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = open(Kind::scalar, mark, tag, anchor);
    if (value.find(kEndComment) != std::string::npos) {
      throw InputError(node.origin, "a quote is never closed", "close it");
    }
    node.text = value;
    node.quoted = tag == kQuotedTag || tag == kStringTag;
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw InputError(origin_of(mark), "an alias is inside the value that it names",
                       "move it out of that value");
    }
    check_depth(found->second.depth, mark);
    count(found->second.values, mark);
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, tag, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A finished value, with its size once its aliases are expanded.
  struct Built {
    YamlTree tree;
    int64_t values = 0;
    int depth = 0;
  };

  /// A value whose end is still to come.
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    int64_t values_before = 0;
    int depth = 1;
    YamlTree key;  ///< In a map, the key that waits for its value.
    std::map<std::string, int> key_lines;
    std::vector<YamlTree> merged;
  };

  void check_depth(int more, const YAML::Mark& mark) const {
    if (std::ssize(open_) + more <= kMostYamlDepth) return;
    throw InputError(origin_of(mark),
                     fmt::format("values are nested more than {} deep", kMostYamlDepth),
                     "look for a bracket that is not closed");
  }

  void count(int64_t more, const YAML::Mark& mark) {
    values_ += more;
    if (values_ <= kMostYamlValues) return;
    throw InputError(origin_of(mark),
                     fmt::format("there are more than {} values, with aliases expanded",
                                 format_exact(kMostYamlValues)),
                     "use fewer aliases, and keep data in CSV or HDF5 files");
  }

  YamlNode& open(Kind kind, const YAML::Mark& mark, std::string_view tag, YAML::anchor_t anchor) {
    Origin origin = origin_of(mark);
    if (tag != kPlainTag && tag != kQuotedTag && !tag.starts_with(kStandardTags)) {
      throw InputError(origin, "unknown tag " + in_quotes(tag),
                       "write the value itself, in quotes if it starts with '!'");
    }
    // An empty value or a block starts on a later line than the key that a reader looks for.
    if (kind != Kind::scalar && !open_.empty() && open_.back().key) {
      origin = open_.back().key->origin;
    }
    check_depth(1, mark);
    open_.push_back({.node = {.kind = kind, .origin = origin, .folder = folder_},
                     .anchor = anchor,
                     .values_before = values_});
    count(1, mark);
    return open_.back().node;
  }

  /// As in a Python dict, a key keeps its first place and its last value.
  void drop_repeats(std::vector<YamlNode::Child>& children) const {
    std::map<std::string, size_t> places;
    for (YamlNode::Child& child : std::exchange(children, {})) {
      const auto [place, is_new] = places.emplace(child.name, children.size());
      if (is_new) {
        children.push_back(std::move(child));
      } else {
        replaced_->push_back(std::exchange(children[place->second], std::move(child)));
      }
    }
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (replaced_ != nullptr && done.node.kind == Kind::map) drop_repeats(done.node.children);
    for (const YamlTree& map : done.merged) {
      for (const YamlNode::Child& child : map->children) {
        if (done.key_lines.emplace(child.name, 0).second) done.node.children.push_back(child);
      }
    }
    const Built built{std::make_shared<const YamlNode>(std::move(done.node)),
                      values_ - done.values_before, done.depth};
    if (done.anchor != YAML::NullAnchor) anchors_[done.anchor] = built;
    attach(built);
  }

  void attach(const Built& built) {
    if (open_.empty()) {
      set_root(built.tree);
      return;
    }
    Open& parent = open_.back();
    parent.depth = std::max(parent.depth, built.depth + 1);
    if (parent.node.kind == Kind::list) {
      parent.node.children.push_back({.value = built.tree});
    } else if (!parent.key) {
      set_key(parent, built.tree);
    } else {
      set_value(parent, built.tree);
    }
  }

  void set_root(const YamlTree& tree) {
    if (tree->kind == Kind::null) return;
    if (root_->kind != Kind::null) {
      throw InputError(tree->origin, "a second document starts here",
                       "keep one document in a file, and indent its top keys alike");
    }
    root_ = tree;
  }

  void set_key(Open& map, const YamlTree& key) const {
    if (key->kind != Kind::scalar) {
      throw InputError(key->origin, "a key is not a name",
                       "write `name: value`, and look for a stray comma, colon or brace");
    }
    const auto [first, is_new] = map.key_lines.emplace(key->text, key->origin.line);
    if (!is_new && replaced_ == nullptr) {
      throw InputError(
          key->origin, fmt::format("the key {} is given twice", in_quotes(key->text)),
          first->second == key->origin.line
              ? "keep one of them"
              : fmt::format("keep either this one or the one on line {}", first->second));
    }
    map.key = key;
  }

  static void set_value(Open& map, const YamlTree& value) {
    const YamlTree key = std::move(map.key);
    if (key->text != kMergeKey || key->quoted) {
      map.node.children.push_back({key->text, key->origin, value});
      return;
    }
    if (value->kind == Kind::list) {
      for (const YamlNode::Child& item : value->children) map.merged.push_back(item.value);
    } else {
      map.merged.push_back(value);
    }
    if (std::ranges::any_of(map.merged, [](const auto& one) { return one->kind != Kind::map; })) {
      throw InputError(key->origin, "only maps can be merged with <<",
                       "give it the alias of a map, or a list of them");
    }
  }

  std::string source_;
  std::shared_ptr<const std::filesystem::path> folder_;
  int last_line_;
  std::vector<YamlNode::Child>* replaced_;
  YamlTree root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
  int64_t values_ = 0;
  std::optional<int> last_start_;
};

}  // namespace

YamlTree parse_yaml(std::string_view text, const std::string& source,
                    const std::filesystem::path& folder, std::vector<YamlNode::Child>* replaced) {
  const std::string lines = prepared(as_text(text, source));
  // Text with no line break, such as a flag's, has no line to name.
  const int breaks = static_cast<int>(std::ranges::count(lines, '\n')) - 2;
  const int last_line = breaks == 0 || text.ends_with('\n') ? breaks : breaks + 1;
  TreeBuilder builder(source, folder, last_line, replaced);
  std::istringstream stream(lines);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError(
        builder.origin_of(error.mark), "not valid YAML: " + in_quotes(error.msg),
        "check the brackets and the indentation here and above; use no tab or no-break space");
  }
  return builder.root();
}

}  // namespace wafersim

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace wafersim {

inline constexpr int64_t kMostYamlBytes = 4 << 20;
inline constexpr int kMostYamlDepth = 64;
/// Each alias counts as all that it stands for.
inline constexpr int64_t kMostYamlValues = 1'000'000;

struct YamlNode;
using YamlTree = std::shared_ptr<const YamlNode>;

/// A value as it was written. Setting gives it a meaning.
struct YamlNode {
  enum class Kind : uint8_t { null, scalar, list, map };

  struct Child {
    std::string name;  ///< Empty in a list.
    Origin origin;     ///< Where the name was written.
    YamlTree value;
  };

  Kind kind = Kind::null;
  Origin origin;
  std::shared_ptr<const std::filesystem::path> folder;  ///< What a path here is relative to.
  std::string text;
  bool quoted = false;
  std::vector<Child> children;  ///< In the order of the text.
};

/// Parses one document, and resolves its aliases and merge keys. A key that is given twice, an
/// unknown tag and a document beyond the limits above are InputErrors. But with `replaced` the last
/// of a repeated key wins, as in PyYAML, and the others are added to that list.
YamlTree parse_yaml(std::string_view text, const std::string& source,
                    const std::filesystem::path& folder,
                    std::vector<YamlNode::Child>* replaced = nullptr);

}  // namespace wafersim

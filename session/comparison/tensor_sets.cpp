#include "session/comparison/tensor_sets.h"

#include <set>
#include <string_view>

namespace wafersim {
namespace {

constexpr std::string_view kWeights = "/weights";

std::string top_group(const std::string& path) { return path.substr(0, path.find('/', 1)); }

std::optional<DatasetRef> partner_of(const std::string& path, const TensorSet& base,
                                     const TensorSet& next) {
  const std::string alias =
      top_group(path) == kWeights ? path.substr(kWeights.size()) : std::string(kWeights) + path;
  if (next.files.contains(path)) return DatasetRef{next.files.at(path), path};
  if (!next.files.contains(alias) || base.files.contains(alias)) return std::nullopt;
  return DatasetRef{next.files.at(alias), alias};
}

}  // namespace

TensorGaps compare_tensor_sets(const TensorSet& base, const TensorSet& next,
                               const std::optional<LastPlace>& unit) {
  TensorGaps gaps;
  std::set<std::string> partners;
  std::set<std::string> groups_in_both;
  for (const auto& [path, file] : base.files) {
    UnmatchedTensor shapes{path, file.shape(path)};
    if (const auto partner = partner_of(path, base, next)) {
      partners.insert(partner->path);
      groups_in_both.insert(top_group(path));
      shapes.next = partner->file.shape(partner->path);
      if (shapes.base == shapes.next) {
        gaps.compared.push_back(compare_tensors({file, path}, *partner, unit));
        continue;
      }
    }
    gaps.unmatched.push_back(std::move(shapes));
  }
  for (UnmatchedTensor& tensor : gaps.unmatched) {
    tensor.expected = !base.has_optional_groups || groups_in_both.contains(top_group(tensor.name));
  }
  for (const auto& [path, file] : next.files) {
    if (!partners.contains(path)) gaps.unmatched.push_back({path, std::nullopt, file.shape(path)});
  }
  return gaps;
}

}  // namespace wafersim

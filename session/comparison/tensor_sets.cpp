#include "session/comparison/tensor_sets.h"

#include <set>
#include <utility>

#include "session/comparison/weight_names.h"

namespace wafersim {
namespace {

/// NEW's path for each of BASE's that has one.
std::map<std::string, std::string> pair_paths(const TensorSet& base, const TensorSet& next) {
  std::map<std::string, std::string> pairs;
  std::map<std::string, std::string> weights_in_base;
  for (const auto& [path, weight] : weight_names(base, next)) {
    if (next.files.contains(path)) {
      pairs.emplace(path, path);
    } else {
      weights_in_base.emplace(weight, path);
    }
  }
  for (const auto& [path, weight] : weight_names(next, base)) {
    if (base.files.contains(path)) continue;
    const auto same = weights_in_base.find(weight);
    if (same != weights_in_base.end()) pairs.emplace(same->second, path);
  }
  return pairs;
}

}  // namespace

TensorGaps compare_tensor_sets(const TensorSet& base, const TensorSet& next,
                               const std::optional<LastPlace>& unit) {
  const std::map<std::string, std::string> pairs = pair_paths(base, next);
  TensorGaps gaps;
  std::set<std::string> partners;
  std::set<std::string> groups_in_both;
  for (const auto& [path, file] : base.files) {
    UnmatchedTensor shapes{path, file.shape(path)};
    if (const auto pair = pairs.find(path); pair != pairs.end()) {
      const DatasetRef partner{next.files.at(pair->second), pair->second};
      partners.insert(partner.path);
      groups_in_both.insert(top_group(path));
      shapes.next = partner.file.shape(partner.path);
      if (shapes.base == shapes.next) {
        gaps.compared.push_back(compare_tensors({file, path}, partner, unit));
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

#include "session/comparison/tensor_sets.h"

#include <set>
#include <utility>

namespace wafersim {
namespace {

std::string top_group(const std::string& path) { return path.substr(0, path.find('/', 1)); }

/// As /<layer>/<weight>. Keras writes /model_weights/<layer>/<scopes>/<layer>/<weight>:0.
std::string as_weight(std::string path) {
  const std::string group = top_group(path);
  if (group == "/weights" || group == "/model_weights") path.erase(0, group.size());
  if (path.ends_with(":0")) path.resize(path.size() - 2);
  const std::string layer = top_group(path);
  const size_t again = path.find(layer + '/', layer.size());
  return again == std::string::npos ? path : path.substr(again);
}

/// NEW's path for each of BASE's that has one.
std::map<std::string, std::string> pair_paths(const TensorSet& base, const TensorSet& next) {
  std::map<std::string, std::string> pairs;
  std::map<std::string, std::string> weights_in_base;
  for (const auto& [path, file] : base.files) {
    if (next.files.contains(path)) {
      pairs.emplace(path, path);
    } else {
      weights_in_base.emplace(as_weight(path), path);
    }
  }
  for (const auto& [path, file] : next.files) {
    if (base.files.contains(path)) continue;
    const auto same = weights_in_base.find(as_weight(path));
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

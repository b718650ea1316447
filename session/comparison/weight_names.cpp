#include "session/comparison/weight_names.h"

#include <filesystem>
#include <optional>
#include <string_view>

namespace wafersim {
namespace {

/// The order in which a layer of Keras keeps those that it has.
constexpr std::string_view kWeightsInOrder[] = {
    "embeddings", "kernel", "depthwise_kernel", "pointwise_kernel", "bias", "alpha",   "scale",
    "gamma",      "beta",   "moving_mean",      "moving_variance",  "mean", "variance"};

/// A whole model of Keras has /model_weights/<layer>/<scopes>/<layer>/<weight>:0.
std::string without_scopes(std::string path) {
  const std::string group = top_group(path);
  if (group == "/weights" || group == "/model_weights") path.erase(0, group.size());
  if (path.ends_with(":0")) path.resize(path.size() - 2);
  const std::string layer = top_group(path);
  const size_t again = path.find(layer + '/', layer.size());
  return again == std::string::npos ? path : path.substr(again);
}

/// Keras 3 has /layers/<class>/<parts>/vars/<number>, and each `vars` has its owner's name.
std::optional<std::string> owner_in_keras_3(const Hdf5Reader& file,
                                            const std::filesystem::path& dataset) {
  if (dataset.parent_path().filename() != "vars") return std::nullopt;
  std::string owner;
  for (auto part = dataset.parent_path().parent_path(); part.filename() != "layers";
       part = part.parent_path()) {
    const std::string vars = part / "vars";
    if (!part.has_filename() || !file.has_group(vars) || !file.has_attribute(vars, "name")) {
      return std::nullopt;
    }
    owner.insert(0, '/' + file.string_attribute(vars, "name"));
  }
  return owner;
}

}  // namespace

std::map<std::string, std::string> weight_names(const TensorSet& set, const TensorSet& other) {
  std::map<std::string, std::string> by_place;  // Such as /dense/1 for /dense/bias.
  std::map<std::string, int> counts;
  for (const std::string_view weight : kWeightsInOrder) {
    for (const auto& [path, file] : other.files) {
      const std::filesystem::path name = without_scopes(path);
      if (name.filename() != weight) continue;
      const std::string owner = name.parent_path();
      by_place.emplace(owner + '/' + std::to_string(counts[owner]++), name);
    }
  }
  std::map<std::string, std::string> names;
  for (const auto& [path, file] : set.files) {
    const auto owner = owner_in_keras_3(file, path);
    const auto named =
        owner ? by_place.find(*owner + path.substr(path.rfind('/'))) : by_place.end();
    names.emplace(path, named == by_place.end() ? without_scopes(path) : named->second);
  }
  return names;
}

}  // namespace wafersim

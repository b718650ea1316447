#include "graph/import/keras/weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace wafersim::keras {
namespace {

constexpr std::string_view kWeightsFix = "load the model in Keras, and save it again";

struct Owned {
  const KerasLayer* layer;
  const KerasWeight* weight;
};

void gather(const KerasLayer& layer, std::set<const KerasLayer*>& seen, std::vector<Owned>& all) {
  if (!seen.insert(&layer).second) return;
  for (const KerasWeight& weight : layer.weights) all.push_back({&layer, &weight});
  for (const KerasLayer::Member& member : layer.members) gather(*member.layer, seen, all);
}

/// A layer's own, and those of all within it, each once.
std::vector<Owned> weights_within(const KerasLayer& layer) {
  std::set<const KerasLayer*> seen;
  std::vector<Owned> all;
  gather(layer, seen, all);
  return all;
}

/// The dataset of each weight, by the names that the workload has for it.
class Places {
 public:
  explicit Places(Hdf5Reader file) : file_(std::move(file)) {}

  void add(const Owned& owned, const std::string& path) {
    check(owned.layer->name, owned.weight->name, owned.weight->shape, path);
    // No file is this well compressed, but one may claim a dataset that it never wrote.
    constexpr int64_t kMostValuesInAByte = 1024;
    if (file_.stored_bytes(path) < element_count(owned.weight->shape) / kMostValuesInAByte) {
      throw InputError({file_.file()}, path + " was never written", kWeightsFix);
    }
    paths_.try_emplace({owned.layer->new_name, owned.weight->name}, path);
  }

  std::vector<float> operator()(const std::string& layer, const std::string& weight,
                                const Shape& shape) const {
    const auto found = paths_.find({layer, weight});
    if (found == paths_.end()) {
      throw InputError({file_.file()}, fmt::format("has no {} for the layer '{}'", weight, layer),
                       "undo the change to that layer, or name other weights in model.weights");
    }
    check(layer, weight, shape, found->second);
    return file_.floats(found->second);
  }

 private:
  void check(const std::string& layer, const std::string& weight, const Shape& shape,
             const std::string& path) const {
    if (const Shape stored = file_.shape(path); stored != shape) {
      throw InputError(
          {file_.file()},
          fmt::format("the {} of the layer {} has the shape {}, but the model needs {}", weight,
                      in_quotes(layer), stored, shape),
          "give the input and the layer the sizes that the weights were made for");
    }
  }

  Hdf5Reader file_;
  std::map<std::pair<std::string, std::string>, std::string> paths_;
};

[[noreturn]] void refuse_count(const Hdf5Reader& file, const KerasLayer& layer, size_t stored,
                               size_t needed) {
  throw InputError({file.file()},
                   fmt::format("has {} weights for the layer {}, which needs {}", stored,
                               in_quotes(layer.name), needed),
                   kWeightsFix);
}

/// Versions differ in underscores and in one name, and on Windows some wrote backslashes.
std::string in_standard_form(std::string path) {
  std::ranges::replace(path, '\\', '/');
  std::string standard;
  for (const auto part : std::views::split(path, '/')) {
    std::string_view name(part.begin(), part.end());
    if (name.starts_with('_')) name.remove_prefix(1);
    if (name == "layer_checkpoint_dependencies") name = "layers";
    if (!name.empty()) (standard += '/') += name;
  }
  return standard;
}

/// Attention keeps each of its products in a layer of its own.
std::string group_of(const Owned& owned) {
  const std::string& name = owned.weight->name;
  std::string part = name.substr(0, name.find('/'));
  if (part == name) return owned.layer->archive_group + "/vars";
  if (part == "attention_output") part = "output";
  return fmt::format("{}/{}_dense/vars", owned.layer->archive_group, part);
}

/// A list that is too long for one attribute is spread over `weight_names0` and so on.
std::vector<std::string> weight_names(const Hdf5Reader& file, const std::string& group) {
  std::vector<std::string> names;
  if (!file.has_group(group)) return names;
  if (file.has_attribute(group, "weight_names"))
    return file.strings_attribute(group, "weight_names");
  for (int part = 0; file.has_attribute(group, fmt::format("weight_names{}", part)); ++part) {
    std::ranges::move(file.strings_attribute(group, fmt::format("weight_names{}", part)),
                      std::back_inserter(names));
  }
  return names;
}

/// Batch normalization's four weights are alike in shape, so only their names show a mix-up.
void check_name(const Hdf5Reader& file, const std::string& stored, const Owned& owned) {
  const std::string last = stored.substr(stored.rfind('/') + 1);
  for (const char* name : {"gamma", "beta", "moving_mean", "moving_variance"}) {
    if (!last.starts_with(name) || owned.weight->name == name) continue;
    throw InputError({file.file()},
                     fmt::format("has {} where the {} of the layer {} should be", in_quotes(stored),
                                 owned.weight->name, in_quotes(owned.layer->name)),
                     "load the model in Keras, and save it as a .keras file");
  }
}

}  // namespace

WeightSource archived_weights(const Hdf5Reader& file, const KerasLayer& model) {
  std::map<std::string, std::map<std::string, std::string>> stored;  // By group and number.
  for (const std::string& path : file.datasets()) {
    const std::filesystem::path standard = in_standard_form(path);
    stored[standard.parent_path()][standard.filename()] = path;
  }
  std::map<std::string, std::vector<Owned>> needed;
  for (const Owned& owned : weights_within(model)) needed[group_of(owned)].push_back(owned);

  Places places(file);
  for (const auto& [group, weights] : needed) {
    const auto& paths = stored[group];
    if (paths.size() != weights.size())
      refuse_count(file, *weights[0].layer, paths.size(), weights.size());
    for (size_t i = 0; i < weights.size(); ++i) places.add(weights[i], paths.at(std::to_string(i)));
  }
  for (const auto& [group, paths] : stored) {
    const bool of_a_layer =
        std::filesystem::path(group).parent_path().parent_path().filename() == "layers";
    if (!of_a_layer || needed.contains(group)) continue;
    throw InputError({file.file()}, "has weights that no layer takes, in " + in_quotes(group),
                     kWeightsFix);
  }
  return places;
}

WeightSource legacy_weights(const Hdf5Reader& file, const KerasLayer& model, int major_version) {
  Places places(file);
  for (const auto& [layer, entry] : model.members) {
    const std::string group = "/model_weights/" + layer->name;
    std::vector<Owned> weights = weights_within(*layer);
    if (layer->trainable() || major_version < 3) {
      std::ranges::stable_partition(weights,
                                    [](const Owned& each) { return each.weight->trained; });
    }
    if (weights.empty()) continue;
    const std::vector<std::string> names = weight_names(file, group);
    if (names.size() != weights.size()) refuse_count(file, *layer, names.size(), weights.size());
    for (size_t i = 0; i < names.size(); ++i) {
      check_name(file, names[i], weights[i]);
      places.add(weights[i], group + '/' + names[i]);
    }
  }
  return places;
}

}  // namespace wafersim::keras

#include "graph/import/keras/hierarchy.h"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/model/model.h"

namespace wafersim::keras {
namespace {

using Kind = KerasLayer::Kind;

constexpr char kSharedId[] = "shared_object_id";

/// A class of the user's may have the name of one of Keras's. Only `.keras` files tell them apart.
bool is_custom(const KerasJson& entry) {
  if (!entry.contains("module")) return false;
  const std::string module = text_field(entry, "module");
  const std::string package = module.substr(0, module.find('.'));
  return package != "keras" && package != "tf_keras" && package != "tensorflow";
}

/// Keras 2 may mark only these, when it writes a layer into an archive for the second time.
bool has_shared_initializers(const KerasJson& entry) {
  int shared = 0;
  for (const auto& [key, value] : field(entry, "config").items()) {
    if (!key.ends_with("_initializer")) continue;
    if (!value.contains(kSharedId)) return false;
    ++shared;
  }
  return shared > 0 && entry.contains("module");
}

class HierarchyReader {
 public:
  explicit HierarchyReader(int major_version) : major_version_(major_version) {}

  std::shared_ptr<KerasLayer> read(const KerasJson& entry, const std::string& group) {
    auto layer = std::make_shared<KerasLayer>(KerasLayer{.kind = kind_of(entry),
                                                         .class_name = entry.at("class_name"),
                                                         .name = name_of(entry),
                                                         .entry = &entry,
                                                         .archive_group = group});
    const KerasJson& config = layer->config();
    if (layer->is_model()) {
      // Before Keras 2.2.3, the config of a Sequential was the list itself.
      read_members(config.is_array() ? config : config.at("layers"), *layer);
    } else if (layer->class_name == "TimeDistributed") {
      const KerasJson& inner = config.at("layer");
      layer->members = {{read(inner, group + "/layer"), &inner}};
    }
    // Shared models can lie deeper within each other than the text does.
    for (const auto& member : layer->members)
      layer->depth = std::max(layer->depth, member.layer->depth + 1);
    if (layer->depth > kMostJsonDepth) throw Untranslatable("whose models are nested too deep");
    latest_[{layer->class_name, layer->name}] = layer;
    if (entry.contains(kSharedId)) shared_[entry.at(kSharedId)] = layer;
    return layer;
  }

 private:
  static std::string name_of(const KerasJson& entry) {
    const std::string name = text_field(field(entry, "config"), "name");
    return name.empty() ? text_field(entry, "name") : name;
  }

  Kind kind_of(const KerasJson& entry) const {
    const std::string name = entry.at("class_name");
    const KerasJson& config = field(entry, "config");
    // A subclass that only builds a graph in its constructor is saved with that graph.
    if (config.contains("input_layers") && config.contains("layers")) return Kind::functional;
    if (is_custom(entry)) return Kind::custom;
    if (name == "Sequential") return Kind::sequential;
    if (name == "InputLayer") return Kind::input;
    // Keras 3 has both a layer and an operation called Add, and only layers can be frozen.
    const bool is_operation =
        major_version_ < 3 ? name == "TFOpLambda" || name == "SlicingOpLambda"
                           : entry.contains("inbound_nodes") && !config.contains("trainable");
    return is_operation ? Kind::operation : Kind::layer;
  }

  /// Keras may leave the mark off the first mention of a shared layer.
  std::shared_ptr<KerasLayer> mentioned_before(const KerasJson& entry) const {
    if (const auto found = shared_.find(field(entry, kSharedId)); found != shared_.end()) {
      return found->second;
    }
    const auto found = latest_.find({entry.at("class_name"), name_of(entry)});
    if (found == latest_.end() || found->second->entry->contains(kSharedId)) return nullptr;
    const bool is_marked =
        entry.contains(kSharedId) || (major_version_ < 3 && has_shared_initializers(entry));
    return is_marked ? found->second : nullptr;
  }

  void read_members(const KerasJson& entries, KerasLayer& model) {
    std::map<std::string, size_t> counts;
    for (const KerasJson& entry : entries) {
      std::shared_ptr<KerasLayer> layer = mentioned_before(entry);
      const std::string stem = snake_case(text_field(entry, "class_name"));
      // Groups are numbered by class, and Keras 2 spends no number on a layer that it has saved.
      const std::string group = model.archive_group + "/layers/" + numbered(stem, counts[stem]);
      if (!layer || major_version_ >= 3) ++counts[stem];
      model.members.push_back({layer ? layer : read(entry, group), &entry});
    }
  }

  int major_version_;
  std::map<KerasJson, std::shared_ptr<KerasLayer>> shared_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<KerasLayer>> latest_;
};

}  // namespace

std::shared_ptr<KerasLayer> read_hierarchy(const KerasJson& entry, int major_version) {
  return HierarchyReader(major_version).read(entry, "");
}

}  // namespace wafersim::keras

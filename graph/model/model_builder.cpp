#include "graph/model/model_builder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

/// Each of a layer's tensors has a copy of its name.
constexpr size_t kLongestName = 1000;
/// The work of a concatenation grows with their square.
constexpr int64_t kMostInputsOfLayer = 4096;

void check_computed(const LayerWeight& weight, const Layer& source, const Setting& where) {
  if (weight.use == LayerWeight::Use::state) {
    where.refuse(fmt::format("the statistic '{}' cannot be computed", weight.name), "remove it");
  }
  if (!*source.once) {
    where.refuse(fmt::format("'{}' differs from sample to sample, so it is no weight", source.name),
                 "compute it only from formulas with `once: true`");
  }
  if (source.output_shape == weight.shape) return;
  where.refuse(fmt::format("'{}' has the shape {}, but the {} needs {}", source.name,
                           source.output_shape, weight.name, weight.shape),
               "add a reshape or a permute layer after it");
}

}  // namespace

ModelBuilder::ModelBuilder(Setting where)
    : where_(std::move(where)), model_{.origin = where_.origin()} {}

ModelNode ModelBuilder::add_input(ModelInput input) {
  refuse_above(kMaxSampleAxes, input.shape.size(), "axes", where_);
  refuse_above(kMaxSampleElements, size_of(input.shape), "elements in a sample", where_);
  const ModelNode node{ModelNode::Kind::input, static_cast<int>(model_.inputs.size())};
  claim(input.name, node);
  model_.inputs.push_back(std::move(input));
  return node;
}

ModelNode ModelBuilder::add(std::string name, Layer layer, std::vector<ModelNode> inputs) {
  ensure(!inputs.empty(), "a layer reads something");
  refuse_above(kMostInputsOfLayer, inputs.size(), "inputs of a layer", where_);
  check_size(layer);
  for (LayerWeight& weight : layer.weights) {
    if (weight.borrowed()) resolve_owner(weight);
  }
  const auto is_once = [&](ModelNode input) {
    return !input.is_input() && *model_.layers[input.number].once;
  };
  if (!layer.once) layer.once = !layer.mixes_samples && std::ranges::all_of(inputs, is_once);
  if (*layer.once) layer.flops_per_sample = 0;
  const ModelNode node{ModelNode::Kind::layer, static_cast<int>(model_.layers.size())};
  claim(name, node);
  layer.name = std::move(name);
  layer.inputs = std::move(inputs);
  model_.layers.push_back(std::move(layer));
  return node;
}

void ModelBuilder::add_output(ModelNode layer, std::optional<Loss> loss, double loss_weight,
                              bool fetch) {
  if (layer.is_input()) where_.refuse("an input cannot be an output", "name a layer");
  model_.outputs.push_back({layer.number, std::move(loss), loss_weight, fetch});
}

std::optional<ModelNode> ModelBuilder::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.node);
}

Model ModelBuilder::finish() && {
  ensure(!model_.outputs.empty(), "a model has an output");
  refuse_loose_ends();
  mark_ids();
  return std::move(model_);
}

/// In HDF5 files a name is the path of the group that holds the layer's weights and nothing else.
void ModelBuilder::check_as_group(const std::string& name) const {
  const std::string path = '/' + name + '/';
  if (path.find("//") != std::string::npos || path.find("/./") != std::string::npos) {
    where_.refuse(fmt::format("'{}' cannot be a name", name),
                  "give it a word, and one on each side of any /");
  }
  const auto refuse_nested = [&](std::string_view outer, std::string_view inner) {
    where_.refuse(fmt::format("the weights of '{}' would lie among those of '{}'", inner, outer),
                  "rename one of the two");
  };
  const auto inner = entries_.lower_bound(name + '/');
  if (inner != entries_.end() && inner->first.starts_with(name + '/')) {
    refuse_nested(name, inner->first);
  }
  for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
    if (const std::string_view outer(name.data(), end); find(outer)) refuse_nested(outer, name);
  }
}

void ModelBuilder::claim(const std::string& name, ModelNode node) {
  if (name.size() > kLongestName) {
    where_.refuse(
        fmt::format("the name {} has more than {} characters", in_quotes(name), kLongestName),
        "shorten it, or those of the blocks around it");
  }
  check_as_group(name);
  if (name == kLossLayer || !entries_.try_emplace(name, Entry{node, where_}).second) {
    where_.refuse(
        fmt::format("the name '{}' is taken", name),
        fmt::format("give each input and layer its own name, other than '{}'", kLossLayer));
  }
}

void ModelBuilder::check_size(const Layer& layer) {
  refuse_above(kMaxLayers, model_.layers.size() + 1, "layers", where_);
  refuse_above(kMaxSampleAxes, layer.output_shape.size(), "axes", where_);
  refuse_above(kMaxSampleElements, size_of(layer.output_shape), "outputs for a sample", where_);
  for (const LayerWeight& weight : layer.weights) {
    refuse_above(kMaxWeightElements, size_of(weight.shape), "elements in a weight", where_);
  }
  refuse_above(kMaxLayerFlopsPerSample, layer.flops_per_sample, "flops for a sample", where_);
  total_work_ += static_cast<double>(layer.flops_per_sample);
  refuse_above(kMaxStepWork, total_work_, "flops for a sample, in all layers,", where_);
}

void ModelBuilder::resolve_owner(LayerWeight& weight) const {
  const std::optional<ModelNode> node = find(weight.owner);
  if (!node || node->is_input()) {
    where_.refuse(fmt::format("no earlier layer is named '{}'", weight.owner),
                  "name the layer whose weights this one shares");
  }
  if (weight.computed) return check_computed(weight, model_.layers[node->number], where_);
  const std::vector<LayerWeight>& owned = model_.layers[node->number].weights;
  const auto original = std::ranges::find(owned, weight.name_at_owner(), &LayerWeight::name);
  if (original == owned.end()) {
    where_.refuse(
        fmt::format("'{}' has no weight '{}' to share", weight.owner, weight.name_at_owner()),
        "name a layer that has one");
  }
  if (original->shape != weight.shape) {
    where_.refuse(fmt::format("'{}' has a {} of shape {}, but here it would need {}", weight.owner,
                              original->name, original->shape, weight.shape),
                  "share weights only between layers whose inputs are equally wide");
  }
  if (!original->borrowed()) return;
  weight.owner = original->owner;
  weight.alias = original->name_at_owner();
  weight.computed = original->computed;
}

void ModelBuilder::refuse_loose_ends() const {
  std::vector<bool> inputs_read(model_.inputs.size());
  std::vector<bool> layers_read(model_.layers.size());
  for (const ModelOutput& output : model_.outputs) layers_read[output.layer] = true;
  for (const Layer& layer : model_.layers) {
    for (const ModelNode& node : layer.inputs) {
      (node.is_input() ? inputs_read : layers_read)[node.number] = true;
    }
    for (const LayerWeight& weight : layer.weights) {
      if (weight.computed) layers_read[find(weight.owner)->number] = true;
    }
  }
  for (const auto& [name, entry] : entries_) {
    const bool is_input = entry.node.is_input();
    if ((is_input ? inputs_read : layers_read)[entry.node.number]) continue;
    entry.where.refuse(fmt::format("nothing reads '{}'", name),
                       fmt::format("give a later layer inputs: [{}], {}or remove it", name,
                                   is_input ? "" : "list it in model.outputs, "));
  }
}

/// Tells each input how many ids its readers know, looking through layers that only move them.
void ModelBuilder::mark_ids() {
  std::vector<std::optional<int64_t>> of_layers(model_.layers.size());
  const auto limit = [&](ModelNode node, int64_t count) {
    auto& known = node.is_input() ? model_.inputs[node.number].id_count : of_layers[node.number];
    known = std::min(count, known.value_or(count));
  };
  for (size_t number = model_.layers.size(); number-- > 0;) {
    const Layer& layer = model_.layers[number];
    for (const auto& [input, count] : layer.ids) {
      if (count) limit(layer.inputs.at(input), *count);
    }
    if (layer.work == Layer::Work::computes || !of_layers[number]) continue;
    for (const ModelNode& node : layer.inputs) limit(node, *of_layers[number]);
  }
  for (ModelInput& input : model_.inputs) input.whole |= input.id_count.has_value();
}

}  // namespace wafersim

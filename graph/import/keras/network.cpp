#include "graph/import/keras/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/import/tree_setting.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/model/model.h"

namespace wafersim::keras {
namespace {

Layer read_layer(const Tree& arguments, const std::vector<Shape>& inputs) {
  try {
    Section section(setting_of(arguments, {}));
    Layer layer = read_layer_type(section.require("type")).read(section, inputs);
    for (const char* of_any_layer : {"trainable", "exact"}) section.find(of_any_layer);
    section.finish();
    refuse_above(kMaxSampleAxes, double(layer.output_shape.size()), "axes", section.setting());
    refuse_above(kMaxSampleElements, size_of(layer.output_shape), "outputs for a sample",
                 section.setting());
    return layer;
  } catch (const InputError& error) {
    throw Untranslatable(fmt::format("({})", error.problem()));
  }
}

/// A name is a group in HDF5 files, and a part of dotted keys.
std::string fit_for_a_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c == '/' || c == '.' || c < ' '; }, '_');
  return name.empty() ? "layer" : name;
}

}  // namespace

Id Network::add(Node node) {
  // Wrappers within wrappers multiply their steps. Half of the nodes may yet lead to no output.
  if (std::ssize(nodes_) >= 2 * kMaxLayers) {
    throw Untranslatable(fmt::format("of over {} layers", kMaxLayers));
  }
  const auto known = [&](Id input) { return nodes_.at(input).shape.has_value(); };
  const bool has_shapes = std::ranges::count_if(node.inputs, known) == std::ssize(node.inputs);
  if (has_shapes && !node.is_input && node.failure.empty()) {
    if (node.inputs.empty()) throw Untranslatable("without an input");
    std::vector<Shape> shapes;
    for (const Id input : node.inputs) shapes.push_back(shape(input));
    const Layer layer = read_layer(node.arguments, shapes);
    node.shape = layer.output_shape;
    node.computes = layer.work == Layer::Work::computes;
    if (layer.parameters() == 0) node.holder = nullptr;
    if (node.holder != nullptr && node.holder->weights.empty()) {
      for (const LayerWeight& weight : layer.weights) {
        node.holder->weights.push_back(
            {weight.name, weight.shape, weight.learned() && node.holder->trainable()});
      }
    }
  }
  nodes_.push_back(std::move(node));
  return nodes_.size() - 1;
}

const Shape& Network::shape(Id id) const {
  const std::optional<Shape>& shape = nodes_.at(id).shape;
  if (!shape) throw UnknownShape();
  return *shape;
}

void Network::note(const std::string& what, const std::string& where) {
  std::vector<std::string>& places = notes_[what];
  if (!where.empty()) places.push_back(fit_for_a_name(where));
}

std::vector<std::string> Network::notes() const {
  std::vector<std::string> lines;
  for (const auto& [what, places] : notes_) {
    lines.push_back(what);
    if (places.empty()) continue;
    const std::string more =
        places.size() > 1 ? fmt::format(" and {} more", places.size() - 1) : "";
    lines.back() += fmt::format(" ({}{})", places.front(), more);
  }
  return lines;
}

void Network::finish(const std::vector<Id>& outputs, Unsupported& unsupported) {
  std::vector<bool> needed(nodes_.size());
  for (const Id output : outputs) needed[output] = true;
  for (Id id = nodes_.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const Id input : nodes_[id].inputs) needed[input] = true;
  }
  for (Id id = 0; id < nodes_.size(); ++id) {
    if (!needed[id]) continue;
    needed_.push_back(id);
    if (!nodes_[id].failure.empty()) unsupported.add(nodes_[id].failure, nodes_[id].name);
  }
  give_names();
  for (Id id = 0; id < nodes_.size(); ++id) {
    const Node& node = nodes_[id];
    if (!needed[id] &&
        (node.is_input || (node.holder != nullptr && node.holder->new_name.empty()))) {
      note("what leads to no output is left out", node.name);
    }
  }
}

void Network::give_names() {
  std::set<std::string> taken{std::string(kLossLayer)};
  std::vector<Id> clashing;
  for (const Id id : needed_) {
    nodes_[id].name = fit_for_a_name(nodes_[id].name);
    if (!taken.insert(nodes_[id].name).second) clashing.push_back(id);
  }
  std::map<std::string, size_t> counts;
  for (const Id id : clashing) {
    Node& node = nodes_[id];
    const auto stem = node.scope.empty() ? node.name : fit_for_a_name(node.scope + '_' + node.name);
    while (!taken.insert(node.name).second) node.name = numbered(stem, counts[stem]++);
  }
  for (const Id id : needed_) {
    KerasLayer* holder = nodes_[id].holder;
    if (holder != nullptr && holder->new_name.empty()) holder->new_name = nodes_[id].name;
  }
}

void Network::write(Tree& workload) const {
  Tree inputs = Tree::array();
  Tree layers = Tree::array();
  std::map<const KerasLayer*, const Node*> originals;
  Id previous = needed_.front();
  for (const Id id : needed_) {
    const Node& node = nodes_[id];
    if (node.is_input) {
      inputs.push_back({{"name", node.name}});
      inputs.back().update(node.arguments);
      continue;
    }
    const auto [original, is_new] = originals.emplace(node.holder, &node);
    layers.push_back(layer_of(node, previous, is_new || !node.holder ? nullptr : original->second));
    previous = id;
  }
  Tree& model = workload["model"];
  model[inputs.size() == 1 ? "input" : "inputs"] = inputs.size() == 1 ? inputs[0] : inputs;
  model["layers"] = std::move(layers);
  workload["precision"] = precision();
}

/// `original` is the first use of the same weights, if this is a later one.
Tree Network::layer_of(const Node& node, Id previous, const Node* original) const {
  const bool reuses = original != nullptr && original->arguments == node.arguments;
  Tree layer = reuses ? Tree{{"reuse", original->name}} : Tree{{"type", node.arguments.at("type")}};
  layer["name"] = node.name;
  if (!reuses) layer.update(node.arguments);
  if (original != nullptr && !reuses) {
    for (const KerasWeight& weight : node.holder->weights) {
      layer["shares"][weight.name] = original->name + '/' + weight.name;
    }
  }
  if (node.inputs != std::vector{previous}) {
    for (const Id input : node.inputs) layer["inputs"].push_back(nodes_[input].name);
  }
  return layer;
}

/// The model's policy is that of most of its layers with weights. At a tie, a mixed one wins.
Tree Network::precision() const {
  std::map<std::string, int, std::greater<>> votes{{"float32", 0}};
  for (const Id id : needed_) {
    if (!nodes_[id].policy.empty()) votes[nodes_[id].policy] += int{nodes_[id].holder != nullptr};
  }
  const std::string usual =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  // Names differ, and `operator[]` would search all those before.
  Tree::object_t others;
  for (const Id id : needed_) {
    const Node& node = nodes_[id];
    if (node.computes && !node.policy.empty() && node.policy != usual) {
      others.emplace_back(node.name, node.policy);
    }
  }
  Tree precision{{"policy", usual}};
  if (!others.empty()) precision["layers"] = std::move(others);
  return precision;
}

WeightSource Network::with_constants(WeightSource weights) const {
  std::map<std::pair<std::string, std::string>, std::vector<float>> constants;
  for (const Id id : needed_) {
    for (const auto& [name, values] : nodes_[id].constants)
      constants[{nodes_[id].name, name}] = values;
  }
  return [constants = std::move(constants), weights = std::move(weights)](
             const std::string& layer, const std::string& weight, const Shape& shape) {
    const auto found = constants.find({layer, weight});
    const bool is_constant =
        found != constants.end() && std::ssize(found->second) == element_count(shape);
    return is_constant ? found->second : weights(layer, weight, shape);
  };
}

}  // namespace wafersim::keras

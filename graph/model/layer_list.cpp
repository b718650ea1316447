#include "graph/model/layer_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/nearest.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

constexpr size_t kMaxBlockDepth = 16;

std::vector<Setting> nonempty_items(const Setting& layers) {
  if (layers.items().empty()) {
    layers.refuse("there are no layers", "add one: {type: dense, units: 10}");
  }
  return layers.items();
}

/// A copy in which each value such as `$width` is the block's parameter of that name.
Setting with_parameters(const Setting& setting, Section& parameters) {
  Setting result = setting;
  const auto fill = [&](const std::string& key, const Setting& part) {
    const Setting filled = with_parameters(part, parameters);
    if (&filled.node() != &part.node()) result = result.with(key, filled);
  };
  if (setting.is_map()) {
    for (const auto& [key, value] : setting.entries()) fill(key, value);
  } else if (setting.is_list()) {
    for (size_t place = 0; const Setting& item : setting.items())
      fill(std::to_string(place++), item);
  } else if (!setting.is_null() && setting.text().starts_with('$')) {
    return parameters.require(setting.text().substr(1));
  }
  return result;
}

LayerWeight& weight_named(const std::string& name, Layer& layer, const Setting& where) {
  std::vector<std::string> names;
  for (LayerWeight& weight : layer.weights) {
    if (weight.name == name) return weight;
    names.push_back(weight.name);
  }
  where.refuse(fmt::format("this layer has no weight '{}'", name),
               names.empty() ? "remove this key" : suggest(name, names));
}

/// The slash after the layer's name, since either name may have one. The first if there is no such
/// layer.
size_t end_of_layer(std::string_view path, const ModelBuilder& builder) {
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (builder.find(path.substr(0, end))) return end;
  }
  return path.find('/');
}

/// Reads a map such as {kernel: encoder/kernel}.
void read_shares(const Setting& shares, const ModelBuilder& builder, Layer& layer) {
  for (const auto& [name, original] : shares.entries()) {
    LayerWeight& weight = weight_named(name, layer, original);
    const std::string path = original.text();
    const size_t slash = end_of_layer(path, builder);
    if (slash == 0 || slash == std::string::npos) {
      original.refuse("this names no weight", "write <layer>/<weight>, as in encoder/kernel");
    }
    weight.owner = path.substr(0, slash);
    weight.alias = path.substr(slash + 1);
  }
}

void read_frozen(const Setting& names, Layer& layer) {
  for (const Setting& name : names.items()) weight_named(name.text(), layer, name).frozen = true;
}

}  // namespace

LayerListReader::LayerListReader(ModelBuilder& builder, const std::optional<Setting>& blocks)
    : builder_(builder), scopes_{{.previous = {ModelNode::Kind::input, 0}}} {
  for (const ModelInput& input : builder.model().inputs) {
    scopes_.back().nodes[input.name] = *builder.find(input.name);
  }
  if (!blocks) return;
  for (const auto& [name, layers] : blocks->entries()) {
    block_names_.push_back(name);
    blocks_[name] = layers;
  }
}

ModelNode LayerListReader::read(const Setting& layers) {
  read_items(nonempty_items(layers));
  return scopes_.back().previous;
}

ModelNode LayerListReader::find(const Setting& name) const {
  for (const Scope& scope : scopes_ | std::views::reverse) {
    if (scope.nodes.contains(name.text())) return scope.nodes.at(name.text());
  }
  if (const auto node = builder_.find(name.text())) return *node;
  std::vector<std::string> known;
  for (const Scope& scope : scopes_) {
    for (const auto& entry : scope.nodes) known.push_back(entry.first);
  }
  name.refuse(fmt::format("no input or earlier layer is named '{}'", name.text()),
              suggest(name.text(), known));
}

void LayerListReader::read_items(const std::vector<Setting>& items) {
  for (const Setting& item : items) {
    if (const auto name = Section(item).find("name"))
      scopes_.back().given_names.insert(name->text());
  }
  for (const Setting& item : items) read_item(item);
}

void LayerListReader::read_item(const Setting& setting) {
  Section item(setting);
  const auto repeat = item.find("repeat");
  const int64_t count = repeat ? repeat->integer(1, kMaxLayers) : 1;
  const std::string name = read_name(item);
  std::vector<ModelNode> inputs = read_inputs(item);
  for (int64_t turn = 1; turn <= count; ++turn) {
    const std::string full =
        scopes_.back().prefix + (repeat ? fmt::format("{}_{}", name, turn) : name);
    Section arguments = item;
    if (arguments.find("block")) {
      inputs.front() = read_block(arguments, full, inputs);
      continue;
    }
    try {
      inputs.front() = read_layer(arguments, full, inputs);
    } catch (const InputError& error) {
      if (full == name) throw;
      // The line alone does not say which of its uses is at fault.
      throw InputError({}, fmt::format("{} (in the layer '{}')", error.problem(), full),
                       error.fix());
    }
  }
  define(name, inputs.front(), setting);
}

ModelNode LayerListReader::read_layer(Section& item, const std::string& name,
                                      std::vector<ModelNode> inputs) {
  const auto reused = item.find("reuse");
  const ModelNode original = reused ? find(*reused) : ModelNode();
  if (original.is_input()) reused->refuse("this is an input, not a layer", "name an earlier layer");
  const Setting definition = reused ? definitions_[original.number] : item.setting();
  Section reread(definition);
  Section& arguments = reused ? reread : item;

  std::vector<Shape> shapes;
  for (const ModelNode& input : inputs) shapes.push_back(builder_.shape_of(input));
  Layer layer = read_layer_type(arguments.require("type")).read(arguments, shapes);
  layer.trainable = arguments.boolean("trainable", true);
  layer.exact = arguments.boolean("exact", false);
  if (const auto shares = arguments.find("shares")) read_shares(*shares, builder_, layer);
  if (const auto frozen = arguments.find("frozen")) read_frozen(*frozen, layer);
  if (const auto computed = arguments.find("computed")) {
    for (const auto& [key, source] : computed->entries()) {
      LayerWeight& weight = weight_named(key, layer, source);
      const ModelNode node = find(source);
      if (node.is_input()) source.refuse("this is an input, not a layer", "name an earlier layer");
      weight.owner = builder_.model().layers[node.number].name;
      weight.computed = true;
    }
  }
  item.finish();
  for (LayerWeight& weight : layer.weights) {
    if (reused && !weight.borrowed()) weight.owner = builder_.model().layers[original.number].name;
  }

  definitions_.push_back(definition);
  builder_.blame(item.setting());
  return builder_.add(name, std::move(layer), std::move(inputs));
}

ModelNode LayerListReader::read_block(Section& item, const std::string& name,
                                      const std::vector<ModelNode>& inputs) {
  const Setting block = item.require("block");
  Section parameters = item.section("with");
  item.finish();
  if (!blocks_.contains(block.text())) {
    block.refuse(
        fmt::format("no block is named '{}'", block.text()),
        blocks_.empty() ? "define it under model.blocks" : suggest(block.text(), block_names_));
  }
  if (scopes_.size() > kMaxBlockDepth) {
    block.refuse(fmt::format("blocks are nested more than {} deep", kMaxBlockDepth),
                 "see that no block uses itself");
  }
  std::vector<Setting> items = nonempty_items(blocks_.at(block.text()));
  for (Setting& each : items) each = with_parameters(each, parameters);
  parameters.finish();

  scopes_.push_back({.prefix = name + "_", .previous = inputs.front()});
  for (size_t i = 0; i < inputs.size(); ++i) scopes_.back().nodes[numbered("input", i)] = inputs[i];
  read_items(items);
  const ModelNode last = scopes_.back().previous;
  scopes_.pop_back();
  return last;
}

std::vector<ModelNode> LayerListReader::read_inputs(Section& item) const {
  const auto names = item.find("inputs");
  if (!names) return {scopes_.back().previous};
  std::vector<ModelNode> inputs;
  for (const Setting& name : names->is_list() ? names->items() : std::vector{*names}) {
    inputs.push_back(find(name));
  }
  if (inputs.empty()) names->refuse("the list is empty", "leave it out to read the layer before");
  return inputs;
}

/// By default as in Keras: dense, dense_1, dense_2.
std::string LayerListReader::read_name(Section& item) {
  if (const auto name = item.find("name")) return name->text();
  const auto source = item.find("block") ? item.find("block") : item.find("reuse");
  const std::string stem =
      source ? source->text() : std::string(read_layer_type(item.require("type")).name);
  Scope& scope = scopes_.back();
  for (size_t& count = scope.counts[stem];; ++count) {
    std::string name = numbered(stem, count);
    const bool taken = scope.given_names.contains(name) || scope.nodes.contains(name) ||
                       builder_.find(scope.prefix + name);
    if (!taken) return name;
  }
}

void LayerListReader::define(const std::string& name, ModelNode node, const Setting& where) {
  if (!scopes_.back().nodes.emplace(name, node).second) {
    where.refuse(fmt::format("the name '{}' is taken", name), "give each item its own name");
  }
  scopes_.back().previous = node;
}

}  // namespace wafersim

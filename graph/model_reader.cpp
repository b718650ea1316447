#include <fmt/core.h>

#include <map>
#include <set>

#include "base/nearest.h"
#include "graph/layers/layer_types.h"
#include "graph/limits.h"
#include "graph/model.h"
#include "graph/model_builder.h"

namespace wafersim {
namespace {

ModelInput read_input(const Setting& setting, size_t number) {
  constexpr std::string_view kTypes[] = {"float32", "int32", "int64", "bool"};
  Section section(setting);
  ModelInput input{.name = section.text("name", numbered("input", number))};
  const Setting shape = section.require("shape");
  if (const auto dtype = section.find("dtype")) input.whole = dtype->choice(kTypes) > 0;
  section.finish();

  for (const Setting& axis : shape.items()) {
    if (axis.is_null()) {
      axis.refuse("an axis has no size", "give one sample's shape, without the batch");
    }
    input.shape.push_back(axis.integer(1, kMaxSampleElements));
  }
  if (input.shape.empty()) shape.refuse("a sample has no axes", "write [1] for a single number");
  return input;
}

std::vector<Setting> input_settings(Section& model) {
  const auto several = model.find("inputs");
  if (!several) return {model.require("input")};
  if (model.find("input")) several->refuse("the model has `input` too", "keep one of the two");
  if (several->items().empty()) several->refuse("the model has no inputs", "add one: {shape: [4]}");
  return several->items();
}

ModelNode find_node(const ModelBuilder& builder, const Setting& name) {
  if (const auto node = builder.find(name.text())) return *node;
  name.refuse(fmt::format("no input or earlier layer is named '{}'", name.text()),
              suggest(name.text(), builder.names()));
}

/// Reads a list of layers into a model that has its inputs.
class LayerListReader {
 public:
  LayerListReader(ModelBuilder& builder, const std::vector<Setting>& layers) : builder_(builder) {
    for (const Setting& layer : layers) {
      if (const auto name = Section(layer).find("name")) given_names_.insert(name->text());
    }
  }

  ModelNode read(const Setting& setting) {
    Section arguments(setting);
    std::vector<ModelNode> inputs = read_inputs(arguments);
    std::vector<Shape> shapes;
    for (const ModelNode& input : inputs) shapes.push_back(builder_.shape_of(input));

    const auto reused = arguments.find("reuse");
    const Setting definition = reused ? definition_of(*reused) : setting;
    Section reread(definition);
    Section& defining = reused ? reread : arguments;
    const LayerType& type = read_layer_type(defining.require("type"));
    Layer layer = type.read(defining, shapes);
    layer.trainable = defining.boolean("trainable", true);
    for (LayerWeight& weight : layer.weights) {
      if (reused && !weight.borrowed()) weight.owner = reused->text();
    }
    const auto name = arguments.find("name");
    arguments.finish();

    definitions_.push_back(definition);
    builder_.blame(setting);
    return previous_ = builder_.add(
               name ? name->text() : default_name(reused ? reused->text() : type.keras_name),
               std::move(layer), std::move(inputs));
  }

 private:
  std::vector<ModelNode> read_inputs(Section& arguments) const {
    const auto names = arguments.find("inputs");
    if (!names) return {previous_};
    std::vector<ModelNode> inputs;
    for (const Setting& name : names->is_list() ? names->items() : std::vector{*names}) {
      inputs.push_back(find_node(builder_, name));
    }
    if (inputs.empty()) names->refuse("the list is empty", "leave it out to read the layer before");
    return inputs;
  }

  const Setting& definition_of(const Setting& name) const {
    const ModelNode node = find_node(builder_, name);
    if (node.is_input()) name.refuse("this is an input, not a layer", "name an earlier layer");
    return definitions_[node.number];
  }

  /// As in Keras: dense, dense_1, dense_2.
  std::string default_name(std::string_view stem) {
    for (size_t& count = counts_[std::string(stem)];; ++count) {
      std::string name = numbered(stem, count);
      if (!given_names_.contains(name) && !builder_.find(name)) return name;
    }
  }

  ModelBuilder& builder_;
  ModelNode previous_{ModelNode::Kind::input, 0};
  std::vector<Setting> definitions_;  ///< For each layer, the item that has its arguments.
  std::set<std::string> given_names_;
  std::map<std::string, size_t> counts_;
};

/// Returns the last of them.
ModelNode read_layers(const Setting& list, ModelBuilder& builder) {
  const std::vector<Setting> layers = list.items();
  if (layers.empty()) list.refuse("the model has no layers", "add one: {type: dense, units: 10}");
  LayerListReader reader(builder, layers);
  ModelNode last;
  for (const Setting& layer : layers) last = reader.read(layer);
  return last;
}

void add_output(ModelBuilder& builder, ModelNode node, const std::optional<Setting>& loss,
                double weight = 1) {
  builder.add_output(
      node, loss ? std::optional(read_loss(*loss, builder.shape_of(node))) : std::nullopt, weight);
}

/// Reads a layer's name, or a map with `layer`.
void read_output(const Setting& setting, const std::optional<Setting>& usual_loss,
                 ModelBuilder& builder) {
  builder.blame(setting);
  if (!setting.is_map()) return add_output(builder, find_node(builder, setting), usual_loss);
  Section output(setting);
  const ModelNode node = find_node(builder, output.require("layer"));
  const auto own_loss = output.find("loss");
  const auto weight = output.find("loss_weight");
  output.finish();
  if (weight && !own_loss && !usual_loss) weight->refuse("this output has no loss", "add `loss:`");
  add_output(builder, node, own_loss ? own_loss : usual_loss,
             weight ? weight->number(0, kLargestFloat) : 1);
}

Model read_network(Section& section) {
  ModelBuilder builder(section.setting());
  for (const Setting& input : input_settings(section)) {
    builder.blame(input);
    builder.add_input(read_input(input, builder.model().inputs.size()));
  }
  const ModelNode last = read_layers(section.require("layers"), builder);
  const auto loss = section.find("loss");
  if (const auto outputs = section.find("outputs")) {
    if (outputs->items().empty()) outputs->refuse("the list is empty", "name a layer in it");
    for (const Setting& output : outputs->items()) read_output(output, loss, builder);
  } else {
    add_output(builder, last, loss);
  }
  section.finish();  // First, since a misspelt key may be the cause of a loose end.
  return std::move(builder).finish();
}

}  // namespace

Model read_model(const Setting& setting) {
  Section section(setting);
  const auto weights = section.find("weights");
  Model model = read_network(section);
  if (weights) model.weights_file = weights->path();
  return model;
}

}  // namespace wafersim

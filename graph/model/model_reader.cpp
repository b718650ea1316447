#include <fmt/core.h>

#include <algorithm>

#include "graph/limits.h"
#include "graph/model/by_layer.h"
#include "graph/model/layer_list.h"
#include "graph/model/model.h"
#include "graph/model/model_builder.h"
#include "graph/transformer/transformer.h"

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

void add_output(ModelBuilder& builder, ModelNode node, const std::optional<Setting>& loss,
                double weight = 1, bool fetch = false) {
  builder.add_output(node,
                     loss ? std::optional(read_loss(*loss, builder.shape_of(node))) : std::nullopt,
                     weight, fetch);
}

/// Reads a layer's name, or a map with `layer`.
void read_output(const Setting& setting, const std::optional<Setting>& usual_loss,
                 const LayerListReader& layers, ModelBuilder& builder) {
  builder.blame(setting);
  if (!setting.is_map()) return add_output(builder, layers.find(setting), usual_loss);
  Section output(setting);
  const ModelNode node = layers.find(output.require("layer"));
  const auto own_loss = output.find("loss");
  const auto weight = output.find("loss_weight");
  const bool fetch = output.boolean("fetch", false);
  output.finish();
  if (weight && !own_loss && !usual_loss) weight->refuse("this output has no loss", "add `loss:`");
  add_output(builder, node, own_loss ? own_loss : usual_loss,
             weight ? weight->number(0, kLargestFloat) : 1, fetch);
}

Model read_network(Section& section) {
  ModelBuilder builder(section.setting());
  for (const Setting& input : input_settings(section)) {
    builder.blame(input);
    builder.add_input(read_input(input, builder.model().inputs.size()));
  }
  LayerListReader layers(builder, section.find("blocks"));
  const ModelNode last = layers.read(section.require("layers"));
  const auto loss = section.find("loss");
  if (const auto outputs = section.find("outputs")) {
    if (outputs->items().empty()) outputs->refuse("the list is empty", "name a layer in it");
    for (const Setting& output : outputs->items()) read_output(output, loss, layers, builder);
  } else {
    add_output(builder, last, loss);
  }
  section.finish();  // First, since a misspelt key may be the cause of a loose end.
  return std::move(builder).finish();
}

Model read_family(Section& section, const Setting& transformer, const ModelContext& context) {
  for (const auto& [key, value] : section.setting().entries()) {
    constexpr std::string_view kParts[] = {"input", "inputs", "layers", "outputs", "loss"};
    if (value.is_null() || std::ranges::count(kParts, key) == 0) continue;
    value.refuse("a transformer brings its own inputs, layers and loss", "remove one of the two");
  }
  section.finish();
  return assemble(read_transformer(transformer, context), transformer);
}

void check_length(const Setting& length, const Model& model) {
  const int64_t first_axis = model.inputs.front().shape.front();
  const auto has_length = [given = length.integer(1, kMaxUnits)](const ModelInput& input) {
    return std::ranges::count(input.shape, given) > 0;
  };
  if (std::ranges::any_of(model.inputs, has_length)) return;
  length.refuse(fmt::format("the model's input has a length of {}", first_axis),
                "leave it out: only model.transformer takes its length from here");
}

double read_share(const Setting& setting) {
  const double share = setting.number();
  if (share >= 0 && share < 1) return share;
  setting.refuse(fmt::format("{} is not a share from 0 up to below 1", share),
                 "give the share of the weights that are zero, such as 0.75");
}

void read_sparsity(const Setting& setting, Model& model) {
  if (!setting.is_map()) {
    model.weight_sparsity = read_share(setting);
    return;
  }
  std::vector<std::string_view> names;
  std::vector<double> sizes;
  for (const Layer& layer : model.layers) {
    for (const LayerWeight& weight : layer.weights) {
      if (!weight.is_kernel() || weight.borrowed()) continue;
      names.emplace_back(layer.name);
      sizes.push_back(size_of(weight.shape));
    }
  }
  for (const auto& [name, share] : read_by_layer(setting, names)) {
    model.layer_sparsity[name] = read_share(share);
  }
  double all = 0;
  double masked = 0;
  for (size_t kernel = 0; kernel < names.size(); ++kernel) {
    all += sizes[kernel];
    const auto own = model.layer_sparsity.find(std::string(names[kernel]));
    if (own != model.layer_sparsity.end()) masked += sizes[kernel] * own->second;
  }
  model.weight_sparsity = masked > 0 ? masked / all : 0;
}

}  // namespace

Model read_model(const Setting& setting, const ModelContext& context) {
  Section section(setting);
  const auto weights = section.find("weights");
  const auto sparsity = section.find("weight_sparsity");
  const auto transformer = section.find("transformer");
  Model model = transformer ? read_family(section, *transformer, context) : read_network(section);
  if (!transformer && context.sequence_length) check_length(*context.sequence_length, model);
  if (weights) model.weights_file = weights->path();
  if (sparsity) read_sparsity(*sparsity, model);
  return model;
}

}  // namespace wafersim
